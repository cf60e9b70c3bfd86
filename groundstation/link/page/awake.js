// Plain HTTP has no Wake Lock, but browsers keep the screen on for a video with sound. awake.mp4 is
// 10 s of black H.264 with a silent AAC track.

const REWIND_AT_S = 5;

export function keepAwake(video, hint) {
  // Only a touch may start unmuted video. A refusal leaves the hint showing, and the next touch tries again.
  const play = () => video.play().catch(() => {});
  for (const type of ["pointerup", "click", "visibilitychange"]) document.addEventListener(type, play);
  // Safari lets the screen sleep for a video that loops, so it is rewound instead.
  video.addEventListener("timeupdate", () => video.currentTime > REWIND_AT_S && (video.currentTime = 0));
  for (const type of ["playing", "pause"]) video.addEventListener(type, () => (hint.hidden = !video.paused));
}
