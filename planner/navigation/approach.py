"""Believes a viewpoint only when several frames agree on it, and judges arrival there."""

import math
from collections import deque

from planner.interface import Arrival, Pose, wrap_angle
from planner.navigation.locator import Fix

ON_HEADING_RAD = math.radians(4)
_THERE_M = 0.7
_SURE_INLIERS, _SURE_COVERAGE = 30, 0.74
_MAX_ARRIVAL_SPREAD_M = 4.0
_SHOWN_MATCHES = 60


class Approach:
    def __init__(self) -> None:
        self.viewpoint: Pose | None = None
        self.spread_m = math.inf
        self.fix: Fix | None = None
        """The last that was believed."""
        self._recent: deque[Fix | None] = deque(maxlen=3)

    def take(self, here: Pose, fix: Fix | None) -> bool:
        """Whether the fix was believed."""
        earlier = [each.viewpoint for each in self._recent if each] + ([self.viewpoint] if self.viewpoint else [])
        self._recent.append(fix)
        if fix is None:
            return False
        range_m = here.distance_to(fix.viewpoint)
        tolerance_m = max(2.0, 0.22 * range_m, min(2 * fix.spread_m, 8.0))
        if fix.spread_m > 3 + 0.12 * range_m or all(fix.viewpoint.distance_to(each) > tolerance_m for each in earlier):
            return False
        # Successive fixes share their errors, so the old belief is trusted less than its own spread suggests.
        old = self.viewpoint if self.viewpoint and self.viewpoint.distance_to(fix.viewpoint) < tolerance_m else None
        weight = 1 / (1 + (fix.spread_m / (1.5 * self.spread_m)) ** 2) if old else 1.0
        self.viewpoint = between(old or fix.viewpoint, fix.viewpoint, weight)
        self.fix, self.spread_m = fix, min(fix.spread_m, 1.2 * self.spread_m) if old else fix.spread_m
        return True

    def is_sure(self) -> bool:
        fix = self.fix
        return bool(
            fix
            and fix.inliers >= _SURE_INLIERS
            and fix.coverage >= _SURE_COVERAGE
            and self.spread_m <= _MAX_ARRIVAL_SPREAD_M
        )

    def arrival(self, here: Pose) -> Arrival:
        assert self.fix and self.viewpoint
        shown = self.fix.matches[:: 1 + len(self.fix.matches) // _SHOWN_MATCHES].round(4)
        return Arrival(math.hypot(here.distance_to(self.viewpoint), self.spread_m), tuple(map(tuple, shown.tolist())))


def between(old: Pose, new: Pose, weight: float) -> Pose:
    turn_rad = wrap_angle(new.yaw_rad - old.yaw_rad)
    return Pose.at(old.position + weight * (new.position - old.position), old.yaw_rad + weight * turn_rad)


def heading_error(pose: Pose, other: Pose) -> float:
    return abs(wrap_angle(pose.yaw_rad - other.yaw_rad))


def is_at(here: Pose, place: Pose) -> bool:
    return here.distance_to(place) < _THERE_M and heading_error(here, place) < ON_HEADING_RAD
