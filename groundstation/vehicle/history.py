"""Where the aircraft was at a past moment."""

import math
from collections import deque

import numpy as np

from planner.interface import Array, Pose

_KEPT_SAMPLES = 150
_MAX_REORDERING_S = 2.0
_MAX_EXTRAPOLATION_S = 0.1


class PoseHistory:
    """Samples are kept on the autopilot's clock, so that jitter on the link does not blur them."""

    def __init__(self) -> None:
        self._positions: deque[tuple[float, ...]] = deque(maxlen=_KEPT_SAMPLES)
        self._attitudes: deque[tuple[float, ...]] = deque(maxlen=_KEPT_SAMPLES)
        self._lags_s: deque[float] = deque(maxlen=_KEPT_SAMPLES)
        self.restarted_s = -math.inf
        """When the autopilot's clock last ran backward: it restarted, or two autopilots share an id."""

    def add_position(self, boot_s: float, received_s: float, north_east_down_m: tuple[float, ...]) -> bool:
        """False for a sample that was overtaken on the way."""
        if self._positions and boot_s < self._positions[-1][0] - _MAX_REORDERING_S:
            self.restarted_s = received_s
            for samples in (self._positions, self._attitudes, self._lags_s):
                samples.clear()
        self._lags_s.append(received_s - boot_s)
        return _append(self._positions, (boot_s, *north_east_down_m))

    def add_attitude(self, boot_s: float, yaw_pitch_roll_rad: tuple[float, ...]) -> None:
        _append(self._attitudes, (boot_s, *yaw_pitch_roll_rad))

    @property
    def newest_position_s(self) -> float:
        """When it was measured, on the station's clock. A link that buffers cannot make it look fresh."""
        return self._positions[-1][0] + min(self._lags_s)

    def latest(self) -> Pose | None:
        if not (self._positions and self._attitudes):
            return None
        return Pose(*self._positions[-1][1:], *self._attitudes[-1][1:])

    def at(self, station_s: float) -> Pose | None:
        if not (self._positions and self._attitudes):
            return None
        # The quickest recent delivery is the best measure of the clocks' difference.
        boot_s = station_s - min(self._lags_s)
        positions, attitudes = np.array(self._positions), np.array(self._attitudes)
        if not all(rows[0, 0] <= boot_s <= rows[-1, 0] + _MAX_EXTRAPOLATION_S for rows in (positions, attitudes)):
            return None
        attitudes[:, 1:] = np.unwrap(attitudes[:, 1:], axis=0)
        return Pose.at(_interpolate(positions, boot_s), *_interpolate(attitudes, boot_s))


def _append(samples: deque[tuple[float, ...]], sample: tuple[float, ...]) -> bool:
    is_newest = not samples or sample[0] > samples[-1][0]
    if is_newest:
        samples.append(sample)
    return is_newest


def _interpolate(rows: Array, time_s: float) -> Array:
    return np.array([np.interp(time_s, rows[:, 0], column) for column in rows.T[1:]])
