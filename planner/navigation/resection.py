"""Fits a photo's camera (place, attitude and focal length) to features whose distances are only partly known."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from planner.interface import Array
from planner.navigation.depth import Depths

_RANSAC_PX = 7.0
_TOLERANCES = (8.0, 5.0, 3.5, 2.5, 2.0, 2.0)
_INLIER_DEVIATIONS = 3.0
_SLACK_M = 0.3


class Camera(NamedTuple):
    offset_m: Array
    """From the frame that the features' rays start at."""
    world_from_camera: Array
    focal_px: float


class Fit(NamedTuple):
    camera: Camera
    agrees: NDArray[np.bool_]
    spread_m: float


class Resection(NamedTuple):
    rays: Array
    depths: Depths
    pixels: Array
    """In the photo, from its centre."""
    noise_px: Array
    focal_px: float
    focal_doubt: float
    """As a share of it."""

    def first_guess(self, focal_px: float, among: NDArray[np.bool_]) -> Camera | None:
        measured = np.flatnonzero(self.depths.is_measured & among)
        if len(measured) < 6:
            return None
        points = self.rays[measured] / np.maximum(self.depths.per_m[measured, None], 1 / 600)
        found, rotation, translation, _ = cv2.solvePnPRansac(
            points, self.pixels[measured], np.diag([focal_px, focal_px, 1]), np.zeros(4),
            iterationsCount=200, reprojectionError=_RANSAC_PX, confidence=0.995, flags=cv2.SOLVEPNP_AP3P,
        )  # fmt: skip
        if not (found and np.isfinite(translation).all() and np.isfinite(rotation).all()):
            return None
        world_from_camera = np.asarray(cv2.Rodrigues(rotation)[0], float).T
        return Camera(-world_from_camera @ translation.ravel(), world_from_camera, focal_px)

    def refine(self, camera: Camera) -> Fit:
        prior = np.array([*[1e-5] * 3, *[1.0] * 3, self.focal_doubt**-2])
        for tolerance in _TOLERANCES:
            misses, slopes = self._whitened(camera)
            weights = 1 / (1 + (misses**2).sum(1) / tolerance**2) ** 2
            rows = slopes.reshape(-1, 7)
            weighted = rows.T * weights.repeat(2)
            information = weighted @ rows + np.diag(prior)
            pull = weighted @ misses.ravel()
            pull[6] += prior[6] * math.log(camera.focal_px / self.focal_px)
            step = -np.linalg.solve(information, pull)
            camera = Camera(
                camera.offset_m + step[:3],
                camera.world_from_camera @ cv2.Rodrigues(step[3:6])[0],
                camera.focal_px * math.exp(min(max(step[6], -0.3), 0.3)),
            )
        agrees = np.linalg.norm(self._whitened(camera)[0], axis=1) < _INLIER_DEVIATIONS
        return Fit(camera, agrees, math.sqrt(abs(np.trace(np.linalg.inv(information)[:3, :3]))))

    def _whitened(self, camera: Camera) -> tuple[Array, Array]:
        """Each feature's miss and its slopes, in deviations. A doubtful distance forgives a miss along one line."""
        offset, rotation, focal = camera
        per_m, spread = self.depths
        sights = (self.rays - per_m[:, None] * offset) @ rotation
        ahead = np.maximum(sights[:, 2], 0.02)
        flat = sights[:, :2] / ahead[:, None]
        projection = np.concatenate([np.tile(np.eye(2), (len(flat), 1, 1)), -flat[..., None]], -1)
        projection *= (focal / ahead)[:, None, None]
        moving = -projection @ rotation.T
        # Near the photo's place a doubtful distance hardly matters, which is why fixes sharpen on approach.
        line = moving @ offset * spread[:, None]
        length = np.linalg.norm(line, axis=1) + 1e-9
        along = line / length[:, None]
        noise = np.hypot(self.noise_px, focal * spread * _SLACK_M)
        whiten = np.stack([along / np.hypot(length, noise)[:, None], along[:, ::-1] * [1, -1] / noise[:, None]], 1)
        misses = (whiten @ (focal * flat - self.pixels)[..., None])[..., 0]
        misses[sights[:, 2] <= 0.02] = 1e3
        # Slopes taken at the noisy distances would draw every fix toward the frame's own place.
        likely_per_m = per_m - spread * misses[:, 0].clip(-3, 3) * length / np.hypot(length, noise)
        turning = np.cross(projection, sights[:, None])
        slopes = np.concatenate([moving * likely_per_m[:, None, None], turning, focal * flat[..., None]], -1)
        return misses, whiten @ slopes
