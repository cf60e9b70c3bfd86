"""Decodes only what is undamaged, and encodes for the log what came in neither of its codecs."""

from dataclasses import dataclass
from fractions import Fraction

import av
from av.video.reformatter import Colorspace, VideoReformatter

from groundstation.messages import VideoPacket
from groundstation.video.packets import Coded

DECODER_OPTIONS = {"max_pixels": str(4096 * 3072)}
_STORED_WIDTH_PX = 1280
_X264 = {"preset": "ultrafast", "tune": "zerolatency", "crf": "26", "g": "30", "maxrate": "4M", "bufsize": "4M"}


@dataclass(frozen=True)
class Picture:
    frame: av.VideoFrame
    received_s: float


class Decoder:
    """Damage lingers in every later frame, so after any it starts afresh at the next key frame."""

    def __init__(self) -> None:
        self._context: av.VideoCodecContext | None = None

    def reset(self) -> None:
        self._context = None

    def decode(self, coded: Coded) -> Picture | None:
        if not (coded.follows_on and self._context):
            self._context = _new_decoder(coded.packet) if coded.packet.key_frame else None
        try:
            frames = self._context.decode(av.Packet(coded.packet.data)) if self._context else []
        except av.FFmpegError:
            self.reset()
            return None
        if any(frame.is_corrupt for frame in frames):
            self.reset()
            return None
        return Picture(frames[-1], coded.received_s) if frames else None


def _new_decoder(packet: VideoPacket) -> av.VideoCodecContext:
    context = av.CodecContext.create(packet.codec, "r")
    # Frame threads would each add a frame of delay, and slice threads turn off the finding of damage.
    context.thread_count, context.options = 1, dict(DECODER_OPTIONS)
    return context


class Encoder:
    def __init__(self) -> None:
        self._context: av.VideoCodecContext | None = None
        self._scaler = VideoReformatter()
        self._count = 0

    def encode(self, frame: av.VideoFrame) -> list[VideoPacket]:
        scale = min(1, _STORED_WIDTH_PX / max(frame.width, frame.height))
        width, height = (2 * max(1, round(side * scale / 2)) for side in (frame.width, frame.height))
        if not self._context or (self._context.width, self._context.height) != (width, height):
            self._context = context = av.CodecContext.create("libx264", "w")
            context.width, context.height, context.pix_fmt, context.thread_count = width, height, "yuv420p", 1
            context.time_base, context.framerate, context.options = Fraction(1, 30), Fraction(30), dict(_X264)
        # As a decoder takes a stream that states neither its range nor its colour space.
        stored = self._scaler.reformat(
            frame, width, height, "yuv420p", dst_colorspace=Colorspace.ITU601, dst_color_range="MPEG", threads=1
        )
        stored.pts, stored.time_base, self._count = self._count, Fraction(1, 30), self._count + 1
        stored.pict_type = av.video.frame.PictureType.NONE  # A JPEG's type would make every frame a key frame.
        return [VideoPacket(data=bytes(each), key_frame=each.is_keyframe) for each in self._context.encode(stored)]
