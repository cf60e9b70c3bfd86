"""Tells an estimator reset that moved the pose from one that did not."""

import math

import numpy as np

from groundstation.flight.conditions import LINK_GAP_S
from groundstation.messages import Telemetry
from planner.interface import wrap_angle

_STEP_M, _STEP_RAD = 0.4, math.radians(12)
_FASTEST_TURN_RAD_S = 2.5
_TOGETHER_S = 1.0


class JumpDetector:
    """PX4 also counts the small yaw reset that it makes 1.5 m into every takeoff with a compass."""

    def __init__(self) -> None:
        self._before: Telemetry | None = None
        self._stepped_s = self._counted_s = -math.inf

    def has_jumped(self, now: Telemetry) -> bool:
        """True once for each jump. The count comes in a slower message than the pose."""
        before, self._before = self._before, now
        if before is None:
            return False
        elapsed_s = now.received_s - before.received_s
        expected = before.pose.position + np.add(before.velocity_m_s, now.velocity_m_s) / 2 * elapsed_s
        turned = abs(wrap_angle(now.pose.yaw_rad - before.pose.yaw_rad)) - _FASTEST_TURN_RAD_S * elapsed_s
        if elapsed_s > LINK_GAP_S or math.dist(expected, now.pose.position) > _STEP_M or turned > _STEP_RAD:
            self._stepped_s = now.received_s
        if before.estimator_resets not in (None, now.estimator_resets):
            self._counted_s = now.received_s
        if now.received_s - min(self._stepped_s, self._counted_s) > _TOGETHER_S:
            return False
        self._stepped_s = self._counted_s = -math.inf
        return True
