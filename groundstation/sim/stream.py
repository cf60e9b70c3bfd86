"""Sends the camera's pictures as H.264 over RTP: late, and with no pose or capture time, as real ones come."""

from collections import deque

import av
import cv2
import numpy as np

from groundstation.link.processes import LOOPBACK
from groundstation.sim.camera import FRAME_SIZE
from groundstation.sim.settings import FRAME_RATE_HZ, FRAMES_IN_TRANSIT, Fault
from planner.interface import Pixels

_SPARED_BYTES, _ONE_BAD_BYTE_IN = 64, 40


class VideoStream:
    def __init__(self, port: int) -> None:
        url = f"rtp://{LOOPBACK}:{port}?pkt_size=1200&localaddr={LOOPBACK}"
        self._container = av.open(url, "w", "rtp", {"rtpflags": "skip_rtcp"})
        settings = {"preset": "ultrafast", "tune": "zerolatency", "crf": "23", "g": str(FRAME_RATE_HZ), "threads": "1"}
        self._stream = self._container.add_stream("libx264", FRAME_RATE_HZ, settings)
        self._stream.width, self._stream.height = FRAME_SIZE
        self._in_transit: deque[list[av.Packet[av.VideoStream]]] = deque()
        self._last_second: deque[Pixels] = deque(maxlen=FRAME_RATE_HZ)
        self._rng = np.random.default_rng(0)
        self._grain = self._rng.integers(5, size=(2 * FRAME_SIZE[1], FRAME_SIZE[0], 3), dtype=np.uint8)

    def close(self) -> None:
        self._container.close()

    def send_oldest(self, fault: Fault | None = None) -> None:
        if len(self._in_transit) < FRAMES_IN_TRANSIT:
            return
        for packet in self._in_transit.popleft():
            if fault is Fault.VIDEO_CORRUPT:
                data = np.frombuffer(bytes(packet), np.uint8).copy()
                damaged = data[_SPARED_BYTES::_ONE_BAD_BYTE_IN]
                damaged[:] = self._rng.integers(4, 256, len(damaged))  # Smaller values could form a start code.
                packet.update(data.tobytes())
            if fault is not Fault.VIDEO_CUT:
                self._container.mux(packet)

    def add(self, picture: Pixels, fault: Fault | None = None) -> None:
        if self._last_second and fault is Fault.VIDEO_REPEATED:
            self._last_second.rotate(-1)
        elif not (self._last_second and fault is Fault.VIDEO_FROZEN):
            first_row = self._rng.integers(len(picture))
            grainy = cv2.add(picture, self._grain[first_row : first_row + len(picture)])
            self._last_second.append(np.asarray(grainy, np.uint8))
        self._in_transit.append(self._stream.encode(av.VideoFrame.from_ndarray(self._last_second[-1], "rgb24")))
