"""What the range sensors have shown. Obstacles are taken to stand on the ground: clear at one height is clear above."""

import math
from collections import deque

import numpy as np

from planner.interface import Array, Scan

_KEPT_SCANS, _RECENT_SCANS = 150, 4
_NEW_PLACE_M = 0.4
_NEARBY_M = 26.0
_ABOVE_ECHOES_M = 1.5
_SHORT_OF_ECHOES_M = 0.7


class Surroundings:
    def __init__(self) -> None:
        self._scans: deque[tuple[Scan, Array, Array]] = deque(maxlen=_KEPT_SCANS)
        """Each with its clear distances (NaN where unseen) and its echoes as north, east, down."""

    @property
    def is_sensed(self) -> bool:
        return bool(self._scans)

    def add(self, scan: Scan) -> None:
        echoes = scan.echo_points()
        if scan.below_m is not None:
            echoes = np.vstack([echoes, scan.pose.position + np.array([0, 0, scan.below_m])])
        if len(self._scans) > 2 and self._scans[-2][0].pose.distance_to(scan.pose) < _NEW_PLACE_M:
            self._scans.pop()
        self._scans.append((scan, np.array(scan.around_m, float), echoes))

    def free_m(self, start: Array, bearings: Array, clearance_m: float) -> Array:
        """How far a level flight could go on each bearing and keep its clearance. Moving away is always allowed."""
        offsets = np.concatenate([echoes for _, _, echoes in self._scans]) - start
        offsets = offsets[(offsets[:, 2] < _ABOVE_ECHOES_M) & (np.abs(offsets[:, :2]) < _NEARBY_M).all(1), :2]
        cos, sin = np.cos(bearings), np.sin(bearings)
        along, across = offsets @ [cos, sin], offsets @ [-sin, cos]
        radius = np.minimum(clearance_m, 0.93 * np.linalg.norm(offsets, axis=1))[:, None]
        touches = along - np.sqrt(np.maximum(radius**2 - across**2, 0))
        return np.asarray(np.where((along > 0) & (np.abs(across) < radius), touches, np.inf).min(0, initial=np.inf))

    def lowest_down_m(self, start: Array, end: Array, clearance_m: float) -> float:
        """How low a flight between these places (north, east) may go and keep above the echoes beside it."""
        echoes = np.concatenate([echoes for _, _, echoes in self._scans])
        offsets, way = echoes[:, :2] - start, end - start
        along = (offsets @ way / max(float(way @ way), 1e-9)).clip(0, 1)
        is_near = np.linalg.norm(offsets - along[:, None] * way, axis=1) < clearance_m
        return float(echoes[is_near, 2].min(initial=np.inf)) - _ABOVE_ECHOES_M

    def clear_down_m(self, places: Array) -> Array:
        """For each place (north, east), the lowest level at which a scan has passed through it; -inf if none has."""
        lowest = np.full(len(places), -np.inf)
        for scan, clear_m, _ in self._scans:
            if math.dist(places[0], (scan.pose.north_m, scan.pose.east_m)) < _NEARBY_M:
                north, east = (places - scan.pose.position[:2]).T
                passes = np.hypot(north, east) + _SHORT_OF_ECHOES_M < clear_m[scan.sectors(np.arctan2(east, north))]
                lowest[passes] = np.maximum(lowest[passes], scan.pose.down_m)
        return lowest

    @property
    def sees_around(self) -> bool:
        return any(scan.sees_around for scan, _, _ in list(self._scans)[-_RECENT_SCANS:])

    def sees(self, off_nose_rad: float) -> bool:
        """Whether the sensors cover that way, with more to spare than the core asks. A dropout is no blind side."""
        spread_rad = off_nose_rad + np.radians(np.arange(-15, 16, 5))
        recent = list(self._scans)[-_RECENT_SCANS:]
        seen = [~np.isnan(clear_m[scan.sectors(scan.pose.yaw_rad + spread_rad)]) for scan, clear_m, _ in recent]
        return bool(np.any(seen, 0).all())
