"""The time from light to arrival, from a code that changes on the screen while the camera watches."""

from collections import deque

import cv2
import numpy as np

from groundstation.video.calibration.guidance import Grey, Guidance

_CODES = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_5X5_250)
_CODE_COUNT, _CODE_CELLS, _CELL_PX = 250, 7, 60
_CODE_S = 0.073
"""Several refreshes of a screen, and out of step with every common frame rate."""
_READINGS = 120
_MAX_DELAY_S = 1.0
_MAX_SPREAD_S = 0.2


class DelayCalibration:
    """`pattern` and `look` may be called from two threads."""

    def __init__(self) -> None:
        self._detector = cv2.aruco.ArucoDetector(_CODES)
        self._showing: tuple[int, float] | None = None
        self._middles_s: dict[int, float] = {}
        """Of the time for which each code was last on the screen."""
        self._sightings: deque[tuple[int, float]] = deque()
        self._delays_s: deque[float] = deque(maxlen=_READINGS)

    def pattern(self, now_s: float) -> Grey:
        code = int(now_s / _CODE_S) % _CODE_COUNT
        if self._showing is None or self._showing[0] != code:
            if self._showing:
                self._middles_s[self._showing[0]] = (self._showing[1] + now_s) / 2
            self._middles_s.pop(code, None)
            self._showing = code, now_s
            marker = np.asarray(_CODES.generateImageMarker(code, _CODE_CELLS * _CELL_PX), np.uint8)
            self._pattern: Grey = np.pad(marker, 2 * _CELL_PX, constant_values=255)
        return self._pattern

    def look(self, picture: Grey, received_s: float) -> Guidance:
        outlines, codes, _ = self._detector.detectMarkers(picture)
        if len(outlines):
            # A smaller one is an older code, in the preview of this very camera.
            largest = np.argmax([cv2.contourArea(outline) for outline in outlines])
            self._sightings.append((int(np.ravel(codes)[largest]), received_s))
        while self._sightings and not (self._showing and self._sightings[0][0] == self._showing[0]):
            code, seen_s = self._sightings.popleft()
            if code in self._middles_s:
                self._delays_s.append(seen_s - self._middles_s[code])
        return self._advise()

    def _advise(self) -> Guidance:
        if len(self._delays_s) < _READINGS:
            words = "Keep the camera still, with the whole code in the middle of its picture."
            return Guidance(words, 0.9 * len(self._delays_s) / _READINGS)
        usual_s = np.sort(self._delays_s)[_READINGS // 10 : -_READINGS // 10]
        delay_s = round(float(usual_s.mean()), 3)
        if usual_s[-1] - usual_s[0] > _MAX_SPREAD_S:
            return Guidance("The delay is not steady. Improve the link, or lower the camera's bit rate.", 0.9)
        if not 0 <= delay_s <= _MAX_DELAY_S:
            return Guidance(f"The delay is {delay_s:.1f} s, too long to fly by. Make the sender buffer less.", 0.9)
        return Guidance(f"The picture arrives {1000 * delay_s:.0f} ms late.", 1, {"delay_s": delay_s})
