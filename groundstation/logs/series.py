"""The values that can be plotted. Times are the log's; NaN is unknown, and breaks a line."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import shapely

from groundstation.logs.reader import FlightLog
from groundstation.messages import Boundary, PlanReply, RangeScan, Setpoint, Status, Telemetry, VideoPacket
from planner.interface import Array

POSITION = ("north_m", "east_m", "down_m")
VELOCITY = ("north_m_s", "east_m_s", "down_m_s")
FRESH_SETPOINT_S = 0.5
_AGE_RATE_HZ = 10
_PART_S = 600


@dataclass(frozen=True)
class _Part:
    """Some minutes of a log."""

    log: FlightLog
    start_s: float
    end_s: float

    def columns(self, kind: type[object], *names: str) -> Array:
        """With the last message from before, whose values still hold."""
        stream = self.log.stream(kind)
        before = stream.index_at(self.start_s - 1)
        return stream.columns(*names, start_s=0 if before is None else stream.time_s(before), end_s=self.end_s)


@dataclass(frozen=True)
class Series:
    label: str
    unit: str
    """One of m, m/s, °, s, %, Mbit/s, or none."""
    compute: Callable[[_Part], Array | tuple[Array, Array]]


def read(log: FlightLog, name: str, points: int | None = None) -> tuple[Array, Array]:
    """Times and values, both empty if the flight has none. Thinned to `points`, any length needs little memory."""
    # A laptop whose clock is set in flight leaves years of nothing in a log.
    numbers = {number for span in log.spans_s for number in _near(*(int(time_s // _PART_S) for time_s in span))}
    starts_s, parts = [number * _PART_S for number in sorted(numbers)], []
    for start_s in starts_s:
        times_s, values = SERIES[name].compute(_Part(log, start_s, start_s + _PART_S))
        inside = (times_s >= start_s) & (times_s < start_s + _PART_S)
        times_s, values = times_s[inside], values[inside]
        parts.append(thinned(times_s, values, max(2, points // len(starts_s))) if points else (times_s, values))
    return np.concatenate([times_s for times_s, _ in parts]), np.concatenate([values for _, values in parts])


def thinned(times_s: Array, values: Array, points: int) -> tuple[Array, Array]:
    """About that many points, which keep every peak and trough."""
    size = -(-2 * len(values) // points)
    if size <= 2:
        return times_s, values
    groups = np.pad(values, (0, -len(values) % size), "edge").reshape(-1, size)
    unknown = np.isnan(groups)
    ends = np.where(unknown, np.inf, groups).argmin(1), np.where(unknown, -np.inf, groups).argmax(1)
    kept = np.unique((np.array(ends) + size * np.arange(len(groups))).clip(max=len(values) - 1))
    return times_s[kept], values[kept]


def held(times_s: Array, known_s: Array, values: Array) -> Array:
    """The newest value at each time."""
    return np.append(np.nan, values)[np.searchsorted(known_s, times_s, "right")]


def _near(first: int, last: int) -> tuple[int, ...]:
    return *range(first, min(last, first + 10)), last


def _column(kind: type, name: str, scale: float = 1.0) -> Callable[[_Part], Array]:
    return lambda part: part.columns(kind, "time_s", name) * [[1.0], [scale]]


def _degrees(name: str, lowest: float, part: _Part) -> tuple[Array, Array]:
    times_s, angles_rad = part.columns(Telemetry, "time_s", name)
    return times_s, (np.degrees(angles_rad) - lowest) % 360 + lowest


def _height(kind: type, part: _Part) -> tuple[Array, Array]:
    times_s, down_m = part.columns(kind, "time_s", "down_m")
    return times_s, held(times_s, *part.columns(Status, "time_s", "takeoff_down_m")) - down_m


def _speed(kind: type, part: _Part) -> tuple[Array, Array]:
    table = part.columns(kind, "time_s", *VELOCITY)
    return table[0], np.linalg.norm(table[1:], axis=0)


def _tracking_error(part: _Part) -> tuple[Array, Array]:
    times_s, *position = part.columns(Telemetry, "time_s", *POSITION)
    sent_s, *wanted = part.columns(Setpoint, "time_s", *POSITION)
    error_m = np.sqrt(sum((held(times_s, sent_s, want) - got) ** 2 for want, got in zip(wanted, position, strict=True)))
    return times_s, np.where(times_s - held(times_s, sent_s, sent_s) < FRESH_SETPOINT_S, error_m, np.nan)


def _fence_margin(part: _Part) -> tuple[Array, Array]:
    """Level distance to the nearest edge, while armed; negative outside."""
    times_s, north_m, east_m = part.columns(Telemetry, "time_s", "north_m", "east_m")
    margin_m = np.full(len(times_s), np.nan)
    for start_s, end_s in part.log.armed:
        boundary = part.log.stream(Boundary).at((start_s + end_s) / 2)
        if boundary and boundary.rings and min(map(len, boundary.rings)) > 3:
            area, during = (
                shapely.Polygon(boundary.rings[0], boundary.rings[1:]),
                slice(*times_s.searchsorted([start_s, end_s])),
            )
            with np.errstate(invalid="ignore"):  # An unknown position has an unknown margin.
                away_m = shapely.distance(area.boundary, shapely.points(north_m[during], east_m[during]))
            margin_m[during] = np.where(shapely.contains_xy(area, north_m[during], east_m[during]), away_m, -away_m)
    return times_s, margin_m


def _since(kind: type, name: str, part: _Part) -> tuple[Array, Array]:
    """How long ago a time on the station's clock was, at each message."""
    times_s, then_s = part.columns(kind, "time_s", name)
    whole_s = np.arange(part.start_s, part.end_s, 1.0)
    clocks_s = np.array([part.log.clock_at(time_s) for time_s in whole_s.tolist()]) - whole_s
    return times_s, np.maximum(times_s + held(times_s, whole_s, clocks_s) - then_s, 0)


def _ticks(part: _Part, rate_hz: int) -> Array:
    return np.arange(part.start_s * rate_hz, min(part.end_s, part.log.length_s) * rate_hz, dtype=float) / rate_hz


def _video_age(part: _Part) -> tuple[Array, Array]:
    (arrived_s,) = part.columns(VideoPacket, "time_s")
    times_s = _ticks(part, _AGE_RATE_HZ) if len(arrived_s) else arrived_s
    return times_s, times_s - held(times_s, arrived_s, arrived_s)


def _video_rate(part: _Part) -> tuple[Array, Array]:
    arrived_s, sizes = part.columns(VideoPacket, "time_s", "size_bytes")
    seconds_s = _ticks(part, 1) if len(arrived_s) else arrived_s
    seconds_s, bits = seconds_s[seconds_s + 1 <= part.log.length_s], np.append(0, 8 * np.nancumsum(sizes))
    return seconds_s + 0.5, (
        bits[arrived_s.searchsorted(seconds_s + 1)] - bits[arrived_s.searchsorted(seconds_s)]
    ) / 1e6


SERIES = {
    "height": Series("Height above takeoff", "m", partial(_height, Telemetry)),
    "height_setpoint": Series("Height asked for", "m", partial(_height, Setpoint)),
    "speed": Series("Speed", "m/s", partial(_speed, Telemetry)),
    "speed_setpoint": Series("Speed asked for", "m/s", partial(_speed, Setpoint)),
    "climb": Series("Climb rate", "m/s", _column(Telemetry, "down_m_s", -1)),
    "north": Series("North", "m", _column(Telemetry, "north_m")),
    "east": Series("East", "m", _column(Telemetry, "east_m")),
    "heading": Series("Heading", "°", partial(_degrees, "yaw_rad", 0)),
    "pitch": Series("Pitch", "°", partial(_degrees, "pitch_rad", -180)),
    "roll": Series("Roll", "°", partial(_degrees, "roll_rad", -180)),
    "battery": Series("Battery", "%", _column(Telemetry, "battery_share", 100)),
    "flown": Series("Distance flown", "m", _column(Status, "flown_m")),
    "tracking_error": Series("Tracking error", "m", _tracking_error),
    "fence_margin": Series("Fence margin", "m", _fence_margin),
    "nearest_obstacle": Series("Nearest obstacle", "m", _column(RangeScan, "nearest_m")),
    "range_below": Series("Range below", "m", _column(RangeScan, "below_m")),
    "estimator_resets": Series("Estimator resets", "", _column(Telemetry, "estimator_resets")),
    "telemetry_age": Series("Age of the position", "s", partial(_since, Telemetry, "received_s")),
    "video_age": Series("Age of the video", "s", _video_age),
    "video_rate": Series("Video bit rate", "Mbit/s", _video_rate),
    "planning_time": Series("Planning time", "s", _column(PlanReply, "planning_s")),
    "planning_delay": Series("From capture to plan", "s", partial(_since, PlanReply, "captured_s")),
    "inliers": Series("Features matched to the photo", "", _column(PlanReply, "inliers")),
    "best_cost": Series("Cost of the best candidate", "", _column(PlanReply, "best_cost")),
}
