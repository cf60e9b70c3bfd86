"""Uses the world model to guess where the goal photo was taken."""

import math
from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np
from torch import Tensor

from planner.interface import Array, Observation, Pixels, Pose, Waypoint, wrap_angle
from planner.navigation.imagination import Imagination
from planner.navigation.search import cross_entropy

_MAX_BEARING_RAD = math.radians(50)
_MAX_SLOPE = 0.3
_MAX_FINAL_TURN_RAD = math.radians(30)
_ROUNDS, _SAMPLES, _ELITES = 3, 24, 6


@dataclass(frozen=True)
class Guess:
    viewpoint: Pose
    cost: float


class Scout:
    """Searches straight legs: bearing, slope, length, and a last turn to the photo's heading."""

    def __init__(self, imagination: Imagination, rng: np.random.Generator) -> None:
        self._imagination, self._rng = imagination, rng
        self._config = config = imagination.config
        self._context: deque[tuple[Pose, Tensor]] = deque(maxlen=config.context_frames - 1)
        self._high = np.array([_MAX_BEARING_RAD, _MAX_SLOPE, config.reach_m, _MAX_FINAL_TURN_RAD])
        self._low = self._high * [-1, -1, 0, -1]

    def guess(self, observation: Observation, previous: Pose | None) -> Guess:
        here, reach_m = observation.odometry.level(), self._config.reach_m
        views = self._remember(here, self._imagination.encode(_levelled(observation)))
        if previous is None:
            mean, std = np.array([0, 0, 0.7 * reach_m, 0]), np.array([0.4, 0.1, 0.25 * reach_m, 0.1])
        else:
            mean = np.clip(_leg_to(here.waypoint_to(previous)), self._low, self._high)
            std = np.array([0.2, 0.1, 0.22 * reach_m, 0.15])
        found = cross_entropy(
            lambda legs: self._imagination.costs(views, self._paths(legs)),
            mean,
            std,
            self._rng.standard_normal((_ROUNDS, _SAMPLES, 4)),
            _ELITES,
            lambda spread: np.maximum(spread, std / 3),
            (self._low, self._high),
        )
        return Guess(here.moved_by(Waypoint(*self._paths(found.mean[None])[0, -1])), found.cost)

    def _remember(self, here: Pose, view: Tensor) -> list[Tensor]:
        """The context, spaced by about a step of travel. A turn on the spot starts it afresh."""
        if self._context and abs(wrap_angle(here.yaw_rad - self._context[-1][0].yaw_rad)) > _MAX_FINAL_TURN_RAD:
            self._context.clear()
        views = [earlier for _, earlier in self._context] + [view]
        if not self._context or here.distance_to(self._context[-1][0]) > 0.7 * self._config.step_m:
            self._context.append((here, view))
        return views

    def _paths(self, legs: Array) -> Array:
        bearing, slope, length, final_turn = legs.T[..., None]
        progress = np.linspace(0, 1, self._config.horizon + 1)
        along = length * progress
        yaw = bearing * (progress > 0) + final_turn * (progress == 1)
        return np.stack([along * np.cos(bearing), along * np.sin(bearing), along * slope, yaw], -1)


def _leg_to(waypoint: Waypoint) -> Array:
    length = math.hypot(waypoint.forward_m, waypoint.right_m)
    # Close to the viewpoint, or past it, the bearing to it means nothing.
    bearing = math.atan2(waypoint.right_m, max(waypoint.forward_m, 10.0))
    return np.array([bearing, waypoint.down_m / max(length, 10.0), length, wrap_angle(waypoint.turn_rad - bearing)])


def _levelled(observation: Observation) -> Pixels:
    """The frame as a level camera would have seen it: the model knows nothing of pitch and roll."""
    height, width = observation.frame.shape[:2]
    matrix, pose = observation.lens.matrix(width, height), observation.odometry
    homography = matrix @ pose.level().world_from_camera.T @ pose.world_from_camera @ np.linalg.inv(matrix)
    levelled = cv2.warpPerspective(observation.frame, homography, (width, height), borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(levelled, np.uint8)
