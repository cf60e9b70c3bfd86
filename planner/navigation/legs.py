"""Chooses the next leg toward a place: inside the fence, round or over obstacles, and down last."""

import math
from dataclasses import replace

import numpy as np

from planner.interface import Array, Observation, Pose, Room, wrap_angle
from planner.navigation.surroundings import Surroundings

LEG_M = 16.0
_FACING_RAD = math.radians(40)
_CLEARANCE_M, _LAST_CLEARANCE_M = 3.0, 1.7
_LOOKAHEAD_M = 12.0
_ABOVE_SCANS_M = 0.6
_LAST_STRETCH_M, _OVERHEAD_M, _RUN_PER_DROP = 3.5, 1.5, 1.6
_CLIMB_M = 4.0
_SWERVES_RAD = np.radians(np.arange(-180, 180, 7.5))


def nearest_allowed(here: Pose, room: Room | None, place: Pose) -> Pose:
    """On the straight line to it."""
    if room is None:
        return place
    offset = (place.position - here.position)[:2]
    allowed_m = float(_fence_m(room, np.array([math.atan2(offset[1], offset[0])]))[0])
    north, east = here.position[:2] + offset * min(1.0, allowed_m / max(math.hypot(*offset), 1e-9))
    return Pose(
        float(north), float(east), min(max(place.down_m, room.highest_down_m), room.lowest_down_m), place.yaw_rad
    )


class Legs:
    def __init__(self) -> None:
        self._surroundings = Surroundings()
        self._swerve_rad = 0.0

    def sense(self, observation: Observation) -> None:
        if observation.scan:
            self._surroundings.add(observation.scan)

    def toward(self, observation: Observation, place: Pose, is_viewpoint: bool = False) -> tuple[Pose, bool]:
        """The leg's end, and whether an obstacle bent it. It faces its travel until the place is near.

        A camera has been at a viewpoint, so the air above it is likely to be clear: the descent may slope.
        """
        here, room = observation.odometry, observation.room
        offset = place.position - here.position
        range_m, bearing = math.hypot(*offset[:2]), math.atan2(offset[1], offset[0])
        length_m = min(range_m, LEG_M)
        down_m = here.down_m + offset[2] * length_m / max(range_m, 1e-9) if range_m > LEG_M else place.down_m
        swerve, is_bent = 0.0, False
        if self._surroundings.is_sensed and range_m > 0.5:
            swerve, free_m = self._way_round(here, room, bearing, range_m)
            is_bent, length_m = bool(swerve) or free_m < min(length_m, _LOOKAHEAD_M), min(length_m, free_m)
            slope_m = min(_RUN_PER_DROP * offset[2], _LOOKAHEAD_M) * (is_viewpoint and not is_bent)
            descends_from_m = max(_LAST_STRETCH_M if is_viewpoint else _OVERHEAD_M, slope_m)
            if range_m > descends_from_m and self._surroundings.sees_around:
                down_m = self._safe_down_m(here, bearing + swerve, length_m, down_m, range_m)
            if abs(swerve) > math.radians(30) or free_m < min(range_m, _LOOKAHEAD_M) / 2:
                down_m = min(down_m, here.down_m - _CLIMB_M)
        course = bearing + swerve
        yaw = bearing + 0.5 * swerve if range_m > LEG_M else place.yaw_rad
        must_turn = range_m > LEG_M and abs(wrap_angle(here.yaw_rad - yaw)) > _FACING_RAD
        if range_m > 0.5 and self._surroundings.sees_around and not self._surroundings.sees(course - yaw):
            yaw, must_turn = course, abs(wrap_angle(here.yaw_rad - course)) > _FACING_RAD / 4
        if must_turn:
            return Pose.at(here.position, yaw), is_bent
        end = here.position + length_m * np.array([math.cos(course), math.sin(course), 0])
        if down_m > here.down_m and self._surroundings.is_sensed:
            lowest_m = self._surroundings.lowest_down_m(here.position[:2], end[:2], _LAST_CLEARANCE_M)
            down_m = min(down_m, max(lowest_m, here.down_m))
        return nearest_allowed(here, room, replace(Pose.at(end, yaw), down_m=down_m)), is_bent

    def _way_round(self, here: Pose, room: Room | None, bearing: float, range_m: float) -> tuple[float, float]:
        """The least swerve that is free, keeping to one side of an obstacle; and how far it is free."""
        bearings = bearing + _SWERVES_RAD
        clearance_m = _CLEARANCE_M if range_m > 2 * _CLEARANCE_M else _LAST_CLEARANCE_M
        free_m = self._surroundings.free_m(here.position, bearings, clearance_m)
        straight, wanted_m = len(bearings) // 2, min(range_m, _LOOKAHEAD_M)
        tight_m = self._surroundings.free_m(here.position, bearings[straight, None], _LAST_CLEARANCE_M)[0]
        if free_m[straight] >= wanted_m or (range_m < LEG_M and tight_m >= range_m) or range_m < _LAST_STRETCH_M:
            self._swerve_rad = 0.0
            return 0.0, max(float(tight_m), 0.0) if range_m < LEG_M else float(free_m[straight])
        if room:
            free_m = np.minimum(free_m, _fence_m(room, bearings))
        changes_side = _SWERVES_RAD * self._swerve_rad < 0
        best = np.argmin(np.abs(_SWERVES_RAD) + 0.9 * changes_side + 3.0 * np.maximum(1 - free_m / wanted_m, 0))
        self._swerve_rad = float(_SWERVES_RAD[best]) or self._swerve_rad
        return float(_SWERVES_RAD[best]), max(float(free_m[best]), 0.0)

    def _safe_down_m(self, here: Pose, course: float, length_m: float, wanted_m: float, range_m: float) -> float:
        """A level ring misses a roof just below it. Rising a little, the aircraft has seen what it passes over."""
        along_m = np.linspace(0.2, 1, 9) * max(min(length_m, range_m - _LAST_STRETCH_M / 2), 0.1)
        places = here.position[:2] + along_m[:, None] * [math.cos(course), math.sin(course)]
        lowest_m = np.maximum(self._surroundings.clear_down_m(places), here.down_m) - _ABOVE_SCANS_M
        # The slope that passes above every one of those places.
        slope = np.min((lowest_m - here.down_m) / along_m)
        return min(wanted_m, here.down_m + float(slope) * length_m, here.down_m + 0.3 * length_m)


def _fence_m(room: Room, bearings: Array) -> Array:
    count = len(room.around_m)
    return np.interp(bearings, np.arange(count) * math.tau / count, room.around_m, period=math.tau)
