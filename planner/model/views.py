"""Shows a model any camera's picture as the level, square view that it knows."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from planner.interface import Array, Lens, Pixels
from planner.model.config import GRID

_SIDE_PX = 16 * GRID
_SEEN_SHARE = 0.7


class View(NamedTuple):
    image: Image.Image
    seen: NDArray[np.bool_]
    """For each patch, whether the picture covers it. The rest is filled from the picture's edge."""


def square_view(pixels: Pixels, lens: Lens, view: Lens, level_from_camera: Array | None = None) -> View:
    height, width = pixels.shape[:2]
    # Reduced first, because warping alone would alias.
    scale = _SIDE_PX * math.tan(lens.horizontal_fov_rad / 2) / math.tan(view.horizontal_fov_rad / 2) / width
    size = max(1, round(width * min(scale, 1))), max(1, round(height * min(scale, 1)))
    reduced = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    rotation = np.eye(3) if level_from_camera is None else level_from_camera
    warp = view.matrix(_SIDE_PX, _SIDE_PX) @ rotation @ np.linalg.inv(lens.matrix(*size))
    square = cv2.warpPerspective(reduced, warp, (_SIDE_PX, _SIDE_PX), None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
    covered = cv2.warpPerspective(np.ones(size[::-1], np.float32), warp, (_SIDE_PX, _SIDE_PX))
    shares = np.asarray(cv2.resize(covered, (GRID, GRID), interpolation=cv2.INTER_AREA)).ravel()
    return View(Image.fromarray(square), shares >= min(_SEEN_SHARE, shares.max()))
