"""What the video process tells the core."""

from collections.abc import Iterable, Iterator
from queue import SimpleQueue

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from groundstation.messages import CameraTrouble, Frame, Message, Snapshot, SnapshotRequest, VideoPacket
from groundstation.mission.photos import to_jpeg
from groundstation.mission.schema import Camera
from groundstation.video.coding import Picture
from groundstation.video.pinhole import undistorted
from planner.interface import Pixels

FRAME_WIDTH_PX = 640


class Reducer:
    """It keeps its scaler, which takes longer to set up than to run."""

    def __init__(self, width_px: int) -> None:
        self._width_px, self._scaler = width_px, VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> Pixels:
        width = min(frame.width, self._width_px)
        height = max(1, frame.height * width // frame.width)
        return np.asarray(self._scaler.reformat(frame, width, height, "rgb24", threads=1).to_ndarray(), np.uint8)


def receive(
    feed: Iterable[Picture | VideoPacket | CameraTrouble], camera: Camera, requests: SimpleQueue[SnapshotRequest]
) -> Iterator[Message]:
    """A frame for each picture that differs from the last. The next such picture answers each request."""
    reduced, previous = Reducer(FRAME_WIDTH_PX), b""
    for item in feed:
        if not isinstance(item, Picture):
            yield item
            continue
        pixels = undistorted(reduced(item.frame), camera)
        if (jpeg := to_jpeg(pixels, quality=85)) == previous:
            continue
        previous = jpeg
        yield Frame(received_s=item.received_s, jpeg=jpeg, thumbnail=_thumbnail(pixels))
        while not requests.empty():
            whole = undistorted(Reducer(item.frame.width)(item.frame), camera)
            yield Snapshot(goal=requests.get().goal, jpeg=to_jpeg(whole))


def _thumbnail(pixels: Pixels) -> bytes:
    return cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (64, 48), interpolation=cv2.INTER_AREA).tobytes()
