"""A range sensor: a level ring of sectors, clockwise from the nose, and one ray straight down."""

import math
from typing import Any, NamedTuple

import numpy as np
from pymavlink.dialects.v20 import all as mav

from groundstation.sim.scenery import Town
from planner.interface import Array, Pose, Scan

SECTORS, REACH_M, RATE_HZ = 72, 20.0, 10
_RAYS_IN_A_SECTOR = 5
_NOISE_M, _NOISE_SHARE, _DROPOUT_SHARE = 0.03, 0.01, 0.02
_REACH_CM = round(100 * REACH_M)
_UNKNOWN_CM, _UNKNOWN_VARIANCE = 65535, 255
_INVALID_SIGNAL, _PERFECT_SIGNAL = 1, 100


class Readings(NamedTuple):
    """Infinity is nothing within reach; NaN is a dropout."""

    around_m: Array
    below_m: float

    def as_scan(self, odometry: Pose) -> Scan:
        """What the station makes of `as_mavlink`."""
        clear_m = np.minimum(self.around_m, REACH_M).tolist()
        around_m = tuple(None if math.isnan(each) else each for each in clear_m)
        below_m = self.below_m if math.isfinite(self.below_m) else None
        return Scan(odometry, around_m, tuple(np.isfinite(self.around_m).tolist()), below_m)

    def as_mavlink(self, boot_s: float) -> tuple[Any, Any]:
        metres = np.array([*self.around_m, self.below_m])
        *around_cm, below_cm = np.nan_to_num(100 * metres, nan=_UNKNOWN_CM, posinf=_REACH_CM + 1).round().astype(int)
        laser, width_deg = mav.MAV_DISTANCE_SENSOR_LASER, 360 // SECTORS
        ring = mav.MAVLink_obstacle_distance_message(
            round(boot_s * 1e6), laser, around_cm, width_deg, 0, _REACH_CM, frame=mav.MAV_FRAME_BODY_FRD
        )
        ray = mav.MAVLink_distance_sensor_message(
            *(round(boot_s * 1000), 0, _REACH_CM, below_cm),
            *(laser, 0, mav.MAV_SENSOR_ROTATION_PITCH_270, _UNKNOWN_VARIANCE),
            signal_quality=_PERFECT_SIGNAL if math.isfinite(self.below_m) else _INVALID_SIGNAL,
        )
        return ring, ray


class RangeSensor:
    """It sees the boxes that collisions count."""

    def __init__(self, town: Town) -> None:
        self._bounds, self._gathered_at = town.bounds, np.full(2, math.inf)
        self._rng = np.random.default_rng(town.seed)

    def scan(self, pose: Pose) -> Readings:
        if math.dist(place := pose.position[:2], self._gathered_at) > REACH_M / 2:
            low, high = self._bounds
            near = ((low[:, :2] < place + 1.5 * REACH_M) & (high[:, :2] > place - 1.5 * REACH_M)).all(1)
            self._low, self._high, self._gathered_at = low[near], high[near], place
        true_m = np.append(self._around_m(pose), self._below_m(pose))
        spread_m = _NOISE_M + _NOISE_SHARE * np.minimum(true_m, REACH_M)
        measured_m = np.maximum(true_m + self._rng.normal(0, spread_m), 0)
        measured_m[measured_m > REACH_M] = math.inf
        measured_m[self._rng.random(len(measured_m)) < _DROPOUT_SHARE] = math.nan
        return Readings(measured_m[:-1], float(measured_m[-1]))

    def _around_m(self, pose: Pose) -> Array:
        eye = pose.position * [1, 1, -1]
        low, high, reach = self._low - eye, self._high - eye, np.array([REACH_M, REACH_M, 0])
        near = ((low <= reach) & (high >= -reach)).all(1)
        rays = SECTORS * _RAYS_IN_A_SECTOR
        bearings = pose.yaw_rad + (np.arange(rays) - _RAYS_IN_A_SECTOR // 2) * math.tau / rays
        directions = np.column_stack([np.cos(bearings), np.sin(bearings)])[:, None] + 1e-12
        faces = np.stack([low[near, :2] / directions, high[near, :2] / directions])  # 2, ray, box, axis
        enters, leaves = np.maximum(faces.min(0).max(-1), 0), faces.max(0).min(-1)
        hits = np.where(enters <= leaves, enters, math.inf)
        return hits.min(1, initial=math.inf).reshape(SECTORS, -1).min(1)

    def _below_m(self, pose: Pose) -> float:
        eye = pose.position * [1, 1, -1]
        under = (self._low <= eye).all(1) & (self._high[:, :2] >= eye[:2]).all(1)
        return float(eye[2] - self._high[under, 2].max(initial=0.0))
