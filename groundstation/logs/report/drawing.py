"""Lays out the report's plots and track as plain numbers. The template turns them into SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from groundstation.logs import series
from groundstation.logs.measures import phases
from groundstation.logs.reader import FlightLog
from groundstation.messages import Boundary, GoalReached, Phase, Status, Telemetry
from planner.interface import Array

PLOT = (44, 8, 436, 104)
"""The left, top, right and bottom of a plot's frame."""
TRACK_SIZE = (560, 360)
_PLOTTED = (
    ("height", "height_setpoint"), ("speed", "speed_setpoint"), ("tracking_error",), ("fence_margin",),
    ("nearest_obstacle",), ("planning_delay",), ("inliers",), ("telemetry_age",), ("video_age",), ("battery",),
)  # fmt: skip
_POINTS = 800
_TRACK_POINTS = 4000
_SETPOINT_BREAK_S = 1.0
_TIME_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200)


@dataclass(frozen=True)
class Plot:
    title: str
    lines: list[str]
    """What was measured, then perhaps what was asked for."""
    levels: list[tuple[float, str]]


@dataclass(frozen=True)
class Timeline:
    """What all plots share."""

    ticks: list[tuple[float, str]]
    navigating: list[tuple[float, float]]
    outcome_x: float | None


@dataclass(frozen=True)
class Track:
    flown: str
    navigated: str
    fence: str
    marks: list[tuple[float, float, str, str]]
    """Each a place, a style and a label."""
    bar: tuple[float, str]


def clock(time_s: float, decimals: int = 0) -> str:
    minutes, seconds = divmod(round(max(time_s, 0), decimals), 60)
    return f"{minutes:.0f}:{seconds:0{2 + decimals + bool(decimals)}.{decimals}f}"


def timeline(log: FlightLog) -> Timeline:
    start_s, end_s = _window(log)
    step_s = next((step for step in _TIME_STEPS_S if (end_s - start_s) / step < 8), (end_s - start_s) / 5)
    ticks_s = np.arange(math.ceil(start_s / step_s) * step_s, end_s, step_s).tolist()
    flights = [each for phase, each in phases(log) if phase is Phase.NAVIGATING]
    outcome_s = log.summary.outcome_s
    return Timeline(
        [(_x(log, time_s), clock(time_s)) for time_s in ticks_s],
        [(_x(log, each.start_s), _x(log, each.start_s + each.length_s)) for each in flights],
        None if outcome_s is None else _x(log, outcome_s),
    )


def plots(log: FlightLog) -> list[Plot]:
    drawn = []
    for names in _PLOTTED:
        curves = [_curve(log, name) for name in names]
        if not np.isfinite(curves[0][1]).any():
            continue
        values = np.concatenate([values[np.isfinite(values)] for _, values in curves])
        low, high = min(0.0, values.min()), max(values.max(), 0.5)
        step = _round_up((high - low) / 4)
        levels = step * np.arange(math.floor(low / step + 0.1), math.ceil(high / step) + 1)
        ys = np.linspace(PLOT[3], PLOT[1], len(levels))
        about = series.SERIES[names[0]]
        drawn.append(
            Plot(
                f"{about.label}, {about.unit}" if about.unit else about.label,
                [_path(np.interp(t, _window(log), PLOT[::2]), np.interp(v, levels, ys)) for t, v in curves],
                [(round(y, 1), f"{level:g}") for y, level in zip(ys.tolist(), levels, strict=True)],
            )
        )
    return drawn


def track(log: FlightLog) -> Track | None:
    """From above, with the autopilot's north up."""
    start_s, end_s = _window(log)
    table = log.stream(Telemetry).columns("time_s", "east_m", "north_m", start_s=start_s, end_s=end_s)
    table = table[:, np.isfinite(table).all(axis=0)]
    if not table.size:
        return None
    table = np.column_stack([table[:, :: 1 + table.shape[1] // _TRACK_POINTS], table[:, -1]])
    times_s, places = table[0], table[1:].T
    low, high, size = places.min(axis=0), places.max(axis=0), np.array(TRACK_SIZE)
    scale = float(((size - [170, 90]) / np.maximum(high - low, 12)).min())

    def drawn(east_north: Array | Sequence[float]) -> Array:
        return size / 2 + (east_north - (low + high) / 2) * [scale, -scale]

    def at(time_s: float) -> Array:
        return drawn(places[np.abs(times_s - time_s).argmin()])

    edges_s = [
        edge
        for phase, each in phases(log)
        if phase is Phase.NAVIGATING
        for edge in (each.start_s, each.start_s + each.length_s)
    ]
    navigated = np.where(np.searchsorted(edges_s, times_s)[:, None] % 2, drawn(places), np.nan)
    middle_s = sum(log.armed[-1]) / 2 if log.armed else end_s
    boundary, status, summary = log.stream(Boundary).at(middle_s), log.stream(Status).at(middle_s), log.summary
    marks = [(at(end_s), "last", "Last known" if summary.last_seen and summary.last_seen.armed else "Disarmed")]
    if status and status.takeoff:
        marks.append((drawn([status.takeoff.east_m, status.takeoff.north_m]), "takeoff", "Takeoff"))
    goals = [(time_s, each) for time_s, each in log.notable if isinstance(each, GoalReached)]
    marks += [(at(time_s), "goal", f"Goal {each.goal + 1}") for time_s, each in goals]
    if summary.outcome_s is not None and not (goals and summary.outcome == "arrived"):
        marks.append((at(summary.outcome_s), "goal" if summary.outcome == "arrived" else "stop", summary.outcome.words))
    bar_m = _round_up(50 / scale)
    return Track(
        _path(*drawn(places).T),
        _path(*navigated.T),
        "".join(_path(*drawn(np.array(ring)[:, ::-1]).T) for ring in (boundary.rings if boundary else ()) if ring),
        _labelled(marks[::-1] if log.armed else []),
        (round(bar_m * scale, 1), f"{bar_m:g} m"),
    )


def _labelled(marks: list[tuple[Array, str, str]]) -> list[tuple[float, float, str, str]]:
    """Marks that lie together share the first one's label."""
    kept: list[tuple[float, float, str, str]] = []
    for place, style, label in marks:
        x, y = place.round(1).tolist()
        near = next((index for index, each in enumerate(kept) if math.dist(each[:2], (x, y)) < 24), None)
        if near is not None:
            kept[near], label = (*kept[near][:3], f"{kept[near][3]}, {label.lower()}"), ""
        kept.append((x, y, style, label))
    return kept[::-1]


def _window(log: FlightLog) -> tuple[float, float]:
    """The flight, without the wait before it."""
    return max(0.0, log.armed[0][0] - 3) if log.armed else 0.0, max(log.length_s, 1e-3)


def _x(log: FlightLog, time_s: float) -> float:
    return round(float(np.interp(time_s, _window(log), PLOT[::2])), 1)


def _curve(log: FlightLog, name: str) -> tuple[Array, Array]:
    times_s, values = series.read(log, name)
    if name.endswith("_setpoint"):
        values[1:][np.diff(times_s) > _SETPOINT_BREAK_S] = np.nan
    shown = times_s >= _window(log)[0]
    return series.thinned(times_s[shown], values[shown], _POINTS)


def _round_up(value: float) -> float:
    power = 10.0 ** math.floor(math.log10(value))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= value)


def _path(xs: Array, ys: Array) -> str:
    """An unknown value lifts the pen. Each stroke begins with a dot, so that a lone value shows."""
    parts, is_down = [], False
    for x, y in zip(xs.tolist(), ys.tolist(), strict=True):
        is_known = math.isfinite(x + y)
        if is_known:
            parts.append(f"L{x:.1f} {y:.1f}" if is_down else f"M{x:.1f} {y:.1f}h0")
        is_down = is_known
    return "".join(parts)
