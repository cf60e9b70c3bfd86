"""The recorded video, a frame at a time."""

from contextlib import suppress
from dataclasses import dataclass

import av
import numpy as np

from groundstation.logs.reader import FlightLog
from groundstation.messages import Frame, VideoPacket
from groundstation.mission.photos import to_jpeg
from planner.interface import Pixels

_LONGEST_GROUP_S = 30.0


@dataclass(frozen=True)
class Picture:
    index: int
    """In `log.stream(VideoPacket)`. To step by a frame, go to the `time_s` of the next index."""
    time_s: float
    """When it arrived. In a gap of the video, that is well before the time asked for."""
    received_s: float
    """The same moment on the station's steady clock."""
    pixels: Pixels

    def as_frame(self) -> Frame:
        return Frame(received_s=self.received_s, jpeg=to_jpeg(self.pixels, quality=85))


class Player:
    """Going forward costs only the frames in between. Use it from one thread at a time."""

    def __init__(self, log: FlightLog) -> None:
        self._log, self._packets = log, log.stream(VideoPacket)
        self._decoder: av.VideoCodecContext | None = None
        self._fed = -1
        self._newest: av.VideoFrame | None = None

    def picture_at(self, time_s: float, width: int | None = None) -> Picture | None:
        """What the pilot saw then, no wider than `width`. None until the first key frame."""
        index = self._packets.index_at(time_s)
        if index is None or (key := self._key_frame_for(index)) is None:
            return None
        if not key <= self._fed <= index:
            self._fed, self._decoder, self._newest = key - 1, None, None
        for number in range(self._fed + 1, index + 1):
            if packet := self._packets[number]:
                self._feed(packet)
        self._fed = index
        if (frame := self._newest) is None:
            return None
        width = min(width or frame.width, frame.width)
        pixels = frame.to_ndarray(width=width, height=max(1, frame.height * width // frame.width), format="rgb24")
        arrived_s = self._packets.time_s(index)
        return Picture(index, arrived_s, self._log.clock_at(arrived_s), np.asarray(pixels, np.uint8))

    def _key_frame_for(self, index: int) -> int | None:
        time_s = self._packets.time_s(index)
        (keys,) = self._packets.columns("key_frame", start_s=time_s - _LONGEST_GROUP_S, end_s=time_s)
        return index - int(keys[::-1].argmax()) if keys.any() else None

    def _feed(self, packet: VideoPacket) -> None:
        if self._decoder is None:
            self._decoder = av.CodecContext.create(packet.codec, "r")
            self._decoder.thread_count, self._decoder.options = 1, {"flags": "low_delay"}
        with suppress(av.FFmpegError):
            for frame in self._decoder.decode(av.Packet(packet.data)):
                self._newest = frame
