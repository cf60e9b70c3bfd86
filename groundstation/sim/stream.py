"""Sends the camera's pictures as H.264 over RTP: late, and with no pose or capture time, as real ones come."""

from collections import deque

import av

from groundstation.link.processes import LOOPBACK
from groundstation.sim.camera import FRAME_SIZE
from groundstation.sim.settings import FRAME_RATE_HZ, FRAMES_IN_TRANSIT
from planner.interface import Pixels


class VideoStream:
    def __init__(self, port: int) -> None:
        url = f"rtp://{LOOPBACK}:{port}?pkt_size=1200&localaddr={LOOPBACK}"
        self._container = av.open(url, "w", "rtp", {"rtpflags": "skip_rtcp"})
        settings = {"preset": "ultrafast", "tune": "zerolatency", "crf": "23", "g": str(FRAME_RATE_HZ), "threads": "1"}
        self._stream = self._container.add_stream("libx264", FRAME_RATE_HZ, settings)
        self._stream.width, self._stream.height = FRAME_SIZE
        self._in_transit: deque[list[av.Packet[av.VideoStream]]] = deque()

    def close(self) -> None:
        self._container.close()

    def send_oldest(self) -> None:
        if len(self._in_transit) == FRAMES_IN_TRANSIT:
            self._container.mux(self._in_transit.popleft())

    def add(self, picture: Pixels) -> None:
        self._in_transit.append(self._stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
