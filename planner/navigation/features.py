"""Corners with upright SIFT descriptors. In other light they match more often than SIFT's own, in half the time."""

import cv2
import numpy as np
from numpy.typing import NDArray

from planner.interface import Array, Lens, Observation, Pixels

Indices = NDArray[np.intp]

WORKING_WIDTH_PX = 640
_LEVELS, _LEVEL_RATIO = 5, 2**0.5
_FINEST_CORNERS = 700
_FAINTEST_CORNER = 0.008
"""As a share of the strongest. Fainter ones are mostly cloud."""
_KEYPOINT_PX = 3.5
_SMALLEST_PX = 24
_MATCH_RATIO = 0.87


class Features:
    def __init__(self, picture: Pixels, width_px: int, levels: int = _LEVELS) -> None:
        self.size = width_px, max(1, round(width_px * picture.shape[0] / picture.shape[1]))
        grey = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), self.size, interpolation=cv2.INTER_AREA)
        describer = cv2.SIFT.create(nOctaveLayers=1, sigma=0.9)
        places, histograms = [np.empty((0, 3))], [np.empty((0, 128), np.float32)]
        for shrink in _LEVEL_RATIO ** np.arange(levels):
            if min(self.size) / shrink < _SMALLEST_PX:
                break
            level = cv2.resize(grey, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
            found = cv2.goodFeaturesToTrack(level, int(_FINEST_CORNERS / shrink**1.5), _FAINTEST_CORNER, 4)
            if found is not None:
                corners = np.reshape(found, (-1, 2))
                keypoints = [cv2.KeyPoint(right, down, _KEYPOINT_PX, 0) for right, down in corners.tolist()]
                histograms.append(np.asarray(describer.compute(level, keypoints)[1], np.float32))
                places.append(np.column_stack([(corners + 0.5) * shrink - 0.5, np.full(len(corners), shrink)]))
        self.pixels: Array = np.concatenate(places)[:, :2]
        self.noise_px: Array = 0.35 + 0.4 * np.concatenate(places)[:, 2]
        counts = np.concatenate(histograms)
        self.descriptors = np.sqrt(counts / (counts.sum(1, keepdims=True) + 1e-6))

    def __len__(self) -> int:
        return len(self.pixels)


class View(Features):
    """A frame, with each feature's direction in the world as odometry has it."""

    def __init__(self, observation: Observation) -> None:
        super().__init__(observation.frame, WORKING_WIDTH_PX)
        self.pose = observation.odometry
        self.world_from_camera = observation.lens.world_from_camera(self.pose)
        self.camera_matrix = observation.lens.matrix(*self.size)
        self.rays = self.rays_through(self.pixels)
        self.noise_rad: Array = self.noise_px / self.camera_matrix[0, 0]

    def rays_through(self, pixels: Array) -> Array:
        world_from_pixel = self.world_from_camera @ np.linalg.inv(self.camera_matrix)
        rays = np.column_stack([pixels, np.ones(len(pixels))]) @ world_from_pixel.T
        return np.asarray(rays / np.linalg.norm(rays, axis=1, keepdims=True))


def working_focal_px(lens: Lens) -> float:
    return float(lens.matrix(WORKING_WIDTH_PX, 1)[0, 0])


def match(wanted: NDArray[np.float32], offered: NDArray[np.float32]) -> tuple[Indices, Indices]:
    """Pairs that choose each other, and clearly: a row of identical windows matches nothing."""
    if len(wanted) == 0 or len(offered) < 2:
        return np.empty(0, np.intp), np.empty(0, np.intp)
    similarity = wanted @ offered.T
    rows, best = np.arange(len(wanted)), similarity.argmax(1)
    closest = similarity[rows, best]
    mutual = closest >= similarity.max(0)[best]
    similarity[rows, best] = -1
    kept = mutual & (1 - closest < _MATCH_RATIO**2 * (1 - similarity.max(1)))
    return rows[kept], best[kept]
