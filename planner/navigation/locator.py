"""Finds where the goal photo was taken, from matched features and the aircraft's own odometry."""

import math
from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from planner.interface import Array, Lens, Observation, Pixels, Pose

_WORKING_WIDTH_PX = 640
_MATCH_RATIO = 0.85
_MIN_BASELINE_M = 2.5
_MIN_PARALLAX_RAD = math.radians(0.8)
_MAX_RAY_MISS_RAD = math.radians(0.7)
_INLIER_PX = 4.0
_MIN_INLIERS = 12
_MAX_PHOTO_TILT_RAD = math.radians(20)
_MAX_RANGE_M = 110.0

_Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Fix:
    viewpoint: Pose
    inliers: int
    spread_m: float
    """How far the position could move for a pixel of noise. Large when all that matched is far away."""


class _Features:
    def __init__(self, picture: Pixels, lens: Lens) -> None:
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        size = _WORKING_WIDTH_PX, max(1, round(_WORKING_WIDTH_PX * grey.shape[0] / grey.shape[1]))
        grey = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
        keypoints, descriptors = cv2.SIFT.create(2000, contrastThreshold=0.025).detectAndCompute(grey, None)
        self.camera_matrix = lens.matrix(*size)
        self.pixels = np.array([keypoint.pt for keypoint in keypoints]).reshape(-1, 2)
        histograms = np.asarray(descriptors if keypoints else np.empty((0, 128)), np.float32)
        self.descriptors = np.sqrt(histograms / (histograms.sum(1, keepdims=True) + 1e-6))


class _View(_Features):
    def __init__(self, observation: Observation) -> None:
        super().__init__(observation.frame, observation.lens)
        self.pose = observation.odometry
        world_from_pixel = self.pose.world_from_camera @ np.linalg.inv(self.camera_matrix)
        rays = np.column_stack([self.pixels, np.ones(len(self.pixels))]) @ world_from_pixel.T
        self.rays = rays / np.linalg.norm(rays, axis=1, keepdims=True)


class Locator:
    """The goal photo is taken to have the same horizontal field of view as the camera."""

    def __init__(self, goal: Pixels, lens: Lens) -> None:
        self._goal = _Features(goal, lens)
        self._earlier: deque[_View] = deque(maxlen=5)

    def locate(self, observation: Observation) -> Fix | None:
        view = _View(observation)
        in_goal, in_view = _match(self._goal.descriptors, view.descriptors)
        # Points lie on this view's own rays, so errors of depth matter less and less as the goal nears.
        depths = self._depths(view, in_view)
        known = np.isfinite(depths)
        if not self._earlier or view.pose.distance_to(self._earlier[-1].pose) >= _MIN_BASELINE_M:
            self._earlier.append(view)
        if known.sum() < _MIN_INLIERS:
            return None
        offsets = view.rays[in_view[known]] * depths[known, None]
        return self._solve(offsets, self._goal.pixels[in_goal[known]], view.pose)

    def _depths(self, view: _View, features: _Indices) -> Array:
        """Each feature's distance, from the earlier view that sees it at the widest angle; NaN if none does."""
        depths, widest = np.full(len(features), np.nan), np.full(len(features), _MIN_PARALLAX_RAD)
        for earlier in self._earlier:
            baseline = earlier.pose.position - view.pose.position
            if np.linalg.norm(baseline) < _MIN_BASELINE_M:
                continue
            here, there = _match(view.descriptors[features], earlier.descriptors)
            ray, other = view.rays[features[here]], earlier.rays[there]
            cos = (ray * other).sum(1).clip(-1 + 1e-9, 1 - 1e-9)
            depth = (ray @ baseline - cos * (other @ baseline)) / (1 - cos**2)
            sight = ray * depth[:, None] - baseline
            agreement = (sight * other).sum(1) / np.linalg.norm(sight, axis=1)
            parallax = np.arccos(cos)
            better = (depth > 1) & (agreement > math.cos(_MAX_RAY_MISS_RAD)) & (parallax > widest[here])
            depths[here[better]], widest[here[better]] = depth[better], parallax[better]
        return depths

    def _solve(self, offsets: Array, pixels: Array, origin: Pose) -> Fix | None:
        matrix, undistorted = self._goal.camera_matrix, np.zeros(4)
        found, rotation, translation, inliers = cv2.solvePnPRansac(
            offsets, pixels, matrix, undistorted,
            iterationsCount=600, reprojectionError=_INLIER_PX, confidence=0.999, flags=cv2.SOLVEPNP_AP3P,
        )  # fmt: skip
        if not found or len(inliers) < _MIN_INLIERS:
            return None
        kept = inliers.ravel().astype(int)
        offsets, pixels = offsets[kept], pixels[kept]
        rotation, translation = cv2.solvePnPRefineLM(offsets, pixels, matrix, undistorted, rotation, translation)
        world_from_camera = np.asarray(cv2.Rodrigues(rotation)[0], float).T
        shift = -world_from_camera @ translation.ravel()
        upright = world_from_camera[2, 1] > math.cos(_MAX_PHOTO_TILT_RAD)
        in_front = ((offsets - shift) @ world_from_camera[:, 2] > 0).all()
        if not (upright and in_front and np.linalg.norm(shift) < _MAX_RANGE_M):
            return None
        about_viewpoint = cv2.projectPoints(offsets - shift, rotation, np.zeros(3), matrix, undistorted)[1]
        jacobian = np.asarray(about_viewpoint[:, :6], float)
        covariance = np.linalg.inv(jacobian.T @ jacobian + 1e-9 * np.eye(6))
        viewpoint = Pose.at(origin.position + shift, math.atan2(world_from_camera[1, 2], world_from_camera[0, 2]))
        return Fix(viewpoint, len(pixels), math.sqrt(abs(np.trace(covariance[3:, 3:]))))


def _match(wanted: NDArray[np.float32], offered: NDArray[np.float32]) -> tuple[_Indices, _Indices]:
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
