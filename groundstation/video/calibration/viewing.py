"""Watches a camera in a thread of its own, and keeps the newest of what there is to show."""

import threading
import time

import cv2
import numpy as np

from groundstation.messages import CameraTrouble
from groundstation.mission.schema import Camera
from groundstation.video.calibration.guidance import Calibration, Guidance
from groundstation.video.coding import Picture
from groundstation.video.feed import Feed
from groundstation.video.pinhole import undistorted
from groundstation.video.receiver import FRAME_WIDTH_PX, Reducer
from planner.errors import InputError
from planner.interface import Pixels

_EXAMINED_WIDTH_PX = 1280
_BLURRED_WIDTH_PX = 64
"""Too coarse for the pattern to be read again, where the camera sees its own picture on the screen."""


class Viewing:
    """Without a calibration, `picture` is what the planner would get. With one, it ends when that has a result."""

    def __init__(self, camera: Camera, calibration: Calibration | None) -> None:
        self.calibration = calibration
        self.picture: Pixels | None = None
        self.guidance: Guidance | None = None
        self.size, self.seen_s, self.trouble = (0, 0), time.monotonic(), ""
        self._camera, self._feed = camera, Feed(camera.url)
        self._reduced = Reducer(_EXAMINED_WIDTH_PX if calibration else FRAME_WIDTH_PX)
        threading.Thread(target=self._watch, daemon=True).start()

    def close(self) -> None:
        self._feed.close()

    def _watch(self) -> None:
        try:
            with self._feed:
                for item in self._feed:
                    if isinstance(item, CameraTrouble):
                        self.trouble = item.reason
                    elif isinstance(item, Picture):
                        self._look(item)
                    if self.guidance and self.guidance.settings:
                        return
        except InputError as error:
            self.trouble = str(error)

    def _look(self, picture: Picture) -> None:
        pixels = self._reduced(picture.frame)
        self.size, self.seen_s, self.trouble = (picture.frame.width, picture.frame.height), picture.received_s, ""
        if not self.calibration:
            self.picture = undistorted(pixels, self._camera)
            return
        scale = _BLURRED_WIDTH_PX / pixels.shape[1]
        self.picture = np.asarray(cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8)
        grey = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)
        self.guidance = self.calibration.look(grey, picture.received_s)
