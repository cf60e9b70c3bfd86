"""Field of view and distortion, from a checkerboard. Its squares are marked, so any part of it will do."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from groundstation.mission.schema import Camera
from groundstation.video.calibration.guidance import Grey, Guidance

_SQUARES, _SQUARE_PX = (11, 7), 120
_BOARD = cv2.aruco.CharucoBoard(_SQUARES, 1.0, 0.7, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50))
_MIN_CORNERS = 20
_MIN_VIEWS, _MAX_VIEWS, _SLANTED_VIEWS = 12, 60, 4
_SLANTED_DEPTH_RATIO = 1.25
# As shares of the picture's width.
_STILL_PER_S, _NEW_VIEW, _EDGE, _MAX_ERROR = 0.04, 0.02, 0.2, 0.001
_MAX_FOCAL_DOUBT = 0.005
_CORNERS = {"top left": (0, 0), "top right": (1, 0), "bottom right": (1, 1), "bottom left": (0, 1)}
_MODEL = cv2.CALIB_USE_INTRINSIC_GUESS | cv2.CALIB_FIX_ASPECT_RATIO | cv2.CALIB_ZERO_TANGENT_DIST | cv2.CALIB_FIX_K3


@dataclass(frozen=True)
class _View:
    numbers: NDArray[np.int32]
    points_px: NDArray[np.float32]
    received_s: float

    @property
    def on_board(self) -> NDArray[np.float32]:
        return np.asarray(_BOARD.getChessboardCorners(), np.float32).reshape(-1, 3)[self.numbers]

    @property
    def is_slanted(self) -> bool:
        """Seen square on, a wide lens close by looks like a narrow one far away."""
        flat = self.on_board[:, :2]
        homography, _ = cv2.findHomography(flat, self.points_px)
        depths = np.abs(flat @ homography[2, :2] + homography[2, 2])
        return bool(depths.max() > _SLANTED_DEPTH_RATIO * depths.min())

    def shift_px(self, other: "_View") -> float:
        _, mine, theirs = np.intersect1d(self.numbers, other.numbers, return_indices=True)
        shifts = np.linalg.norm(self.points_px[mine] - other.points_px[theirs], axis=1)
        return float(shifts.mean()) if len(shifts) else math.inf


class LensCalibration:
    def __init__(self) -> None:
        size = _SQUARES[0] * _SQUARE_PX + _SQUARE_PX // 2, _SQUARES[1] * _SQUARE_PX + _SQUARE_PX // 2
        self._pattern = np.asarray(_BOARD.generateImage(size, marginSize=_SQUARE_PX // 4), np.uint8)
        self._detector = cv2.aruco.CharucoDetector(_BOARD)
        self._size = 0, 0
        self._views: list[_View] = []
        self._last: _View | None = None
        self._advice = Guidance("Move the camera until the board fills most of its picture.", 0)

    def pattern(self, now_s: float) -> Grey:
        return self._pattern

    def look(self, picture: Grey, received_s: float) -> Guidance:
        if (size := (picture.shape[1], picture.shape[0])) != self._size:
            self._size, self._views, self._last = size, [], None
        last, self._last = self._last, (view := self._find(picture, received_s))
        if view is None:
            return self._saying("The board is not in view. Point the camera at it, clear of any glare.")
        # A rolling shutter bends whatever moves.
        is_still = last and view.shift_px(last) <= _STILL_PER_S * size[0] * (received_s - last.received_s)
        if is_still and all(view.shift_px(each) > _NEW_VIEW * size[0] for each in self._views):
            self._views = [*self._views, view][-_MAX_VIEWS:]
            self._advice = self._advise()
        return self._advice

    def _saying(self, words: str) -> Guidance:
        return Guidance(words, self._advice.share_done, seen=self._advice.seen)

    def _find(self, picture: Grey, received_s: float) -> _View | None:
        points, numbers, _, _ = self._detector.detectBoard(picture)
        if numbers is None or len(numbers) < _MIN_CORNERS:
            return None
        return _View(np.asarray(numbers, np.int32).ravel(), np.asarray(points, np.float32).reshape(-1, 2), received_s)

    def _advise(self) -> Guidance:
        seen = np.concatenate([view.points_px for view in self._views]) / self._size
        unseen = [name for name, at in _CORNERS.items() if not (np.abs(seen - at) < _EDGE).all(axis=1).any()]
        slanted = min(_SLANTED_VIEWS, sum(view.is_slanted for view in self._views))
        shares = 1 - len(unseen) / len(_CORNERS), slanted / _SLANTED_VIEWS, min(1, len(self._views) / _MIN_VIEWS)
        settings: dict[str, object] = {}
        if unseen:
            words = f"Turn the camera until the board reaches the {unseen[0]} of its picture, and hold still."
        elif slanted < _SLANTED_VIEWS:
            words = "Look at the board at a slant, from one side, above or below, and hold still at each."
        elif len(self._views) < _MIN_VIEWS:
            words = "Move to a new distance or angle, and hold still."
        else:
            words, settings = self._solve()
        return Guidance(words, 1 if settings else 0.9 * sum(shares) / 3, settings, tuple(map(tuple, seen.tolist())))

    def _solve(self) -> tuple[str, dict[str, object]]:
        width, height = self._size
        middle = (width - 1) / 2, (height - 1) / 2
        guess = np.array([[width / 2, 0, middle[0]], [0, width / 2, middle[1]], [0, 0, 1]])
        places, points = [view.on_board for view in self._views], [view.points_px for view in self._views]
        error_px, matrix, distortion, _, _, doubts, _, _ = cv2.calibrateCameraExtended(
            places, points, self._size, guess, np.zeros(5), flags=_MODEL
        )
        focal_px = float(matrix[1, 1])
        if error_px > _MAX_ERROR * width:
            return "No lens fits these views. Turn off the camera's stabilisation and autofocus, and start again.", {}
        if not doubts.ravel()[1] < _MAX_FOCAL_DOUBT * focal_px:
            return "Nearly there. Come closer, look from a steeper slant, and hold still.", {}
        fov_deg = round(math.degrees(2 * math.atan(width / 2 / focal_px)), 1)
        settings: dict[str, object] = {
            "horizontal_fov_deg": fov_deg,
            "distortion": tuple(np.round(distortion.ravel()[:2], 4).tolist()),
            "centre_offset": tuple(np.round((matrix[:2, 2] - middle) / width, 4).tolist()),
        }
        try:
            Camera.model_validate(settings)
        except ValidationError:
            return "The fit does not hold at the edges yet. Bring the board further into each corner.", {}
        return f"The lens is {fov_deg:g}° wide. {len(self._views)} views agree within {error_px:.1f} pixels.", settings
