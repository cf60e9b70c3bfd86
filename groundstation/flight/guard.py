"""Keeps the stopping distance to whatever the range sensors see, and keeps out of what they do not."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from planner.interface import Array, Scan

SCAN_LIFETIME_S = 1.2
STANDOFF_M = 1.4
BLIND_VERTICAL_M_S = 1.0
_REACTION_S, _BRAKING_M_S2 = 0.5, 2.0
_CREEP_M_S = 0.05
_WATCHED_RAD = np.radians([-10, -5, 0, 5, 10])


class _Sweep(NamedTuple):
    received_s: float
    scan: Scan
    clear_m: Array
    echoes: Array
    sees_around: bool


class RangeGuard:
    def __init__(self) -> None:
        self._sweeps: deque[_Sweep] = deque(maxlen=4)
        """Several, so that one dropout blinds nothing."""

    @property
    def scan(self) -> Scan | None:
        return self._sweeps[-1].scan if self._sweeps else None

    @property
    def sees_around(self) -> bool:
        return any(sweep.sees_around for sweep in self._sweeps)

    def add(self, scan: Scan, received_s: float) -> None:
        clear_m, echoes = np.array(scan.around_m, float), scan.echo_points()[:, :2]
        self._sweeps.append(_Sweep(received_s, scan, clear_m, echoes, scan.sees_around))

    def forget_old(self, now_s: float) -> None:
        while self._sweeps and now_s - self._sweeps[0].received_s > SCAN_LIFETIME_S:
            self._sweeps.popleft()

    def allowed_share(self, position: Array, velocity: Array) -> float:
        """Of this velocity, such that the aircraft can still stop. Without range data there is nothing to go by."""
        if not self._sweeps:
            return 1.0
        level_m_s, share = math.hypot(*velocity[:2]), 1.0
        if level_m_s > _CREEP_M_S:
            place, direction = position[:2], velocity[:2] / level_m_s
            free_m = min(self._seen_m(place, direction), self._short_of_echoes_m(place, direction))
            share = min(share, _stoppable_m_s(free_m) / level_m_s)
        if abs(velocity[2]) > _CREEP_M_S:
            share = min(share, self._vertical_m_s(position[2], math.copysign(1, velocity[2])) / abs(velocity[2]))
        return share

    def _seen_m(self, place: Array, direction: Array) -> float:
        if not self.sees_around:
            return math.inf  # The pilot approves each leg instead.
        bearings = math.atan2(direction[1], direction[0]) + _WATCHED_RAD
        seen_m = np.fmax.reduce([
            clear_m[scan.sectors(bearings)] - (place - scan.pose.position[:2]) @ direction
            for _, scan, clear_m, _, _ in self._sweeps
        ])  # fmt: skip
        return 0.0 if np.isnan(seen_m).any() else float(seen_m[len(seen_m) // 2] - STANDOFF_M)

    def _short_of_echoes_m(self, place: Array, direction: Array) -> float:
        offsets = np.concatenate([sweep.echoes for sweep in self._sweeps]) - place
        along, across = offsets @ direction, offsets @ [-direction[1], direction[0]]
        # Inside the standoff already, it may still move away.
        in_the_way = (along >= 0) & (np.abs(across) <= np.minimum(STANDOFF_M, 0.98 * np.hypot(along, across)))
        return float((along[in_the_way] - np.sqrt(STANDOFF_M**2 - across[in_the_way] ** 2)).min(initial=math.inf))

    def _vertical_m_s(self, down_m: float, sign: float) -> float:
        gaps_m = [
            clear_m - sign * (down_m - scan.pose.down_m)
            for _, scan, *_ in self._sweeps
            if (clear_m := scan.below_m if sign > 0 else scan.above_m) is not None
        ]
        return _stoppable_m_s(min(gaps_m) - STANDOFF_M) if gaps_m else BLIND_VERTICAL_M_S


def _stoppable_m_s(free_m: float) -> float:
    lag_m_s = _BRAKING_M_S2 * _REACTION_S
    return math.sqrt(lag_m_s**2 + 2 * _BRAKING_M_S2 * max(free_m, 0.0)) - lag_m_s
