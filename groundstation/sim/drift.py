"""The errors of visual-inertial odometry, which grow with the distance flown."""

import math

import numpy as np

from planner.interface import Array, yaw_rotation

_SCALE_ERROR = 0.015
_YAW_RAD_PER_M, _YAW_WALK_RAD = math.radians(0.015), math.radians(0.05)
_WALK_M = 0.02
"""The walks are standard deviations after one metre."""


class Drift:
    def __init__(self, seed: tuple[int, int]) -> None:
        self._rng = np.random.default_rng([*seed, 5])
        self._scale, self._yaw_per_m = self._rng.normal([1, 0], [_SCALE_ERROR, _YAW_RAD_PER_M])
        self.yaw_rad = 0.0

    def after(self, move_m: Array) -> Array:
        """The error that this true move adds to the position."""
        length_m = math.hypot(*move_m)
        walk = math.sqrt(length_m) * self._rng.standard_normal(4)
        self.yaw_rad += float(self._yaw_per_m * length_m + _YAW_WALK_RAD * walk[3])
        return np.asarray(self._scale * yaw_rotation(self.yaw_rad) @ move_m - move_m + _WALK_M * walk[:3])
