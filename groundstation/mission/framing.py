"""Crops a photo so that the result is still a camera's view, with the optical axis at its centre.

A centred crop is a plain cut. Any other is redrawn as the view of a camera at the same place, turned toward it.
"""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from groundstation.mission.schema import Crop
from planner.errors import InputError
from planner.interface import Array, Pixels

_CENTRED_WITHIN = 0.002
_ANY_FOV_DEG = 60.0
"""A centred cut is the same through every lens."""


@dataclass(frozen=True)
class Framing:
    turn_rad: float
    """To the right of the photo's axis."""
    tilt_rad: float
    horizontal_fov_rad: float | None
    photo_from_view: Array
    """Takes (right, down, 1) in the view to the same in the photo, both as shares of the picture, up to scale."""
    share: tuple[float, float]
    """The view's width and height as shares of the photo's, at the same focal length."""

    @property
    def outline(self) -> list[tuple[float, float]]:
        """The corners of what is kept, as shares of the photo."""
        corners = np.array([(0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)]) @ self.photo_from_view.T
        return [(right / scale, down / scale) for right, down, scale in corners.tolist()]

    def apply(self, pixels: Pixels) -> Pixels:
        photo = Image.fromarray(pixels)
        width, height = (max(1, round(side * share)) for side, share in zip(photo.size, self.share, strict=True))
        matrix = np.diag([*photo.size, 1]) @ self.photo_from_view @ np.diag([1 / width, 1 / height, 1])
        coefficients = (matrix / matrix[2, 2]).ravel()[:8].tolist()
        view = photo.transform((width, height), Image.Transform.PERSPECTIVE, coefficients, Image.Resampling.BICUBIC)
        return np.asarray(view)


def is_centred(crop: Crop) -> bool:
    left, top, right, bottom = crop
    return max(abs(left + right - 1), abs(top + bottom - 1)) <= _CENTRED_WITHIN


def frame(crop: Crop, size: tuple[int, int], horizontal_fov_deg: float | None) -> Framing:
    """The largest upright view, aimed at the middle of the crop, that shows nothing outside it."""
    if not (horizontal_fov_deg or is_centred(crop)):
        raise InputError("An off-centre crop needs the photo's lens. Give its horizontal_fov_deg, or centre the crop.")
    half_photo = math.tan(math.radians(horizontal_fov_deg or _ANY_FOV_DEG) / 2) * np.array([1, size[1] / size[0]])
    left, top, right, bottom = (2 * np.array(crop) - 1) * np.tile(half_photo, 2)
    turn = (math.atan(left) + math.atan(right)) / 2
    cos, sin = math.cos(turn), math.sin(turn)
    dip = (math.atan(top * cos) + math.atan(bottom * cos)) / 2
    # Turning before tilting keeps a level horizon level. Axes are right, down and forward.
    axes = np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]]) @ np.array(
        [[1, 0, 0], [0, math.cos(dip), math.sin(dip)], [0, -math.sin(dip), math.cos(dip)]]
    )
    # Each edge of the crop is a plane through the camera. These are their normals, in the view's axes.
    sides = np.abs(np.array([(1, 0, -left), (-1, 0, right), (0, 1, -top), (0, -1, bottom)]) @ axes)
    half_view = np.array([min(sides[:2, 2] / sides[:2, 0]), min(sides[2:, 2] / sides[2:, 1])])
    half_view *= min(sides[:, 2] / (sides[:, :2] @ half_view))
    return Framing(
        turn_rad=turn,
        tilt_rad=-dip,
        horizontal_fov_rad=2 * math.atan(half_view[0]) if horizontal_fov_deg else None,
        photo_from_view=np.linalg.inv(_ray_from_share(half_photo)) @ axes @ _ray_from_share(half_view),
        share=(half_view[0] / half_photo[0], half_view[1] / half_photo[1]),
    )


def _ray_from_share(half_view: Array) -> Array:
    across, down = half_view
    return np.array([[2 * across, 0, -across], [0, 2 * down, -down], [0, 0, 1]])
