"""How well a flight went, in numbers. Only the time that it was armed counts."""

from dataclasses import dataclass

import numpy as np

from groundstation.logs import series
from groundstation.logs.reader import FlightLog
from groundstation.messages import Action, Command, Outcome, Phase, Reply, Setpoint, Status, Telemetry, VideoPacket
from planner.interface import Array

AT_REST_M_S = 0.3
TELEMETRY_GAP_S = 0.4
VIDEO_GAP_S = 0.5
_STOP_WITHIN_S = 15.0
_ANSWERED_WITHIN_S = 1.0


@dataclass(frozen=True)
class Period:
    start_s: float
    length_s: float


@dataclass(frozen=True)
class Stop:
    time_s: float
    cause: str
    speed_m_s: float | None
    reaction_s: float | None
    """From a person's Abort reaching the core to the first braking setpoint. None if the station itself stopped."""
    stopping_s: float | None
    stopping_m: float | None
    """Along the track. None if the log does not show it at rest before it flew on."""


@dataclass(frozen=True)
class Spread:
    median: float
    p95: float
    least: float
    most: float


@dataclass(frozen=True)
class Measures:
    stops: list[Stop]
    fence_margin_m: float | None
    ceiling_margin_m: float | None
    telemetry_gaps: list[Period]
    video_gaps: list[Period]
    planning_s: Spread | None
    planning_delay_s: Spread | None
    """From the frame's capture to its plan reaching the core."""
    tracking_error_m: Spread | None
    top_speed_m_s: float | None


def measure(log: FlightLog) -> Measures:
    margin, height, speed = (_spread(log, name) for name in ("fence_margin", "height", "speed"))
    times_s, ages_s = series.read(log, "telemetry_age")
    return Measures(
        stops=_stops(log),
        fence_margin_m=margin.least if margin else None,
        ceiling_margin_m=log.mission.fence.ceiling_m - height.most if height else None,
        telemetry_gaps=_gaps(log, np.sort(times_s - ages_s), TELEMETRY_GAP_S),
        video_gaps=_gaps(log, log.stream(VideoPacket).columns("time_s")[0], VIDEO_GAP_S),
        planning_s=_spread(log, "planning_time"),
        planning_delay_s=_spread(log, "planning_delay"),
        tracking_error_m=_spread(log, "tracking_error"),
        top_speed_m_s=speed.most if speed else None,
    )


def while_armed(log: FlightLog, name: str) -> tuple[Array, Array]:
    """The known values of a series."""
    times_s, values = series.read(log, name)
    kept = np.isfinite(values) & (np.searchsorted(np.ravel(log.armed), times_s, "right") % 2 == 1)
    return times_s[kept], values[kept]


def phases(log: FlightLog) -> list[tuple[Phase, Period]]:
    changes: list[tuple[Phase, float]] = []
    for time_s, status in log.notable:
        if isinstance(status, Status) and not (changes and changes[-1][0] is status.phase):
            changes.append((status.phase, time_s))
    ends_s = [*(time_s for _, time_s in changes[1:]), log.length_s]
    return [(phase, Period(time_s, end_s - time_s)) for (phase, time_s), end_s in zip(changes, ends_s, strict=False)]


def _spread(log: FlightLog, name: str) -> Spread | None:
    _, values = while_armed(log, name)
    return Spread(*np.percentile(values, [50, 95, 0, 100]).tolist()) if len(values) else None


def _gaps(log: FlightLog, heard_s: Array, longer_than_s: float) -> list[Period]:
    gaps = []
    for start_s, end_s in log.armed:
        edges_s = np.concatenate([[start_s], heard_s[(heard_s > start_s) & (heard_s < end_s)], [end_s]])
        for index in np.flatnonzero(np.diff(edges_s) > longer_than_s):
            gaps.append(Period(float(edges_s[index]), float(edges_s[index + 1] - edges_s[index])))
    return gaps


def _stops(log: FlightLog) -> list[Stop]:
    """Each time that the station went to a hold unplanned: on Abort, on a fault, or when the planner was lost."""
    stops, pressed_s = [], -np.inf
    before: Status | None = None
    moves_s = [period.start_s for phase, period in phases(log) if phase not in (Phase.HOLDING, Phase.LANDING)]
    for time_s, message in log.notable:
        if isinstance(message, Command | Reply):
            # The core obeys between the two.
            pressed_s = time_s if isinstance(message, Command) and message.action is Action.ABORT else -np.inf
        elif isinstance(message, Status):
            was_pressed = time_s - pressed_s < _ANSWERED_WITHIN_S
            has_halted = before and before.phase is not Phase.HOLDING and message.phase is Phase.HOLDING
            # The way home has an outcome already, and only a new check tells a fault from its end.
            is_fault = before and (
                (before.outcome is None and message.outcome in (Outcome.ABORTED, Outcome.LOST))
                or any(not check.may_override and check not in before.checks for check in message.checks)
            )
            if has_halted and (was_pressed or is_fault):
                until_s = min([time_s + _STOP_WITHIN_S, *(each for each in moves_s if each > time_s)])
                stops.append(_stop(log, pressed_s if was_pressed else time_s, until_s, message.reason, was_pressed))
            before = message
    return stops


def _stop(log: FlightLog, start_s: float, until_s: float, cause: str, was_pressed: bool) -> Stop:
    (sent_s,) = log.stream(Setpoint).columns("time_s", start_s=start_s, end_s=start_s + _ANSWERED_WITHIN_S)
    reaction_s = float(sent_s[0] - start_s) if was_pressed and len(sent_s) else None
    table = log.stream(Telemetry).columns("time_s", *series.POSITION, *series.VELOCITY, start_s=start_s, end_s=until_s)
    speeds_m_s = np.linalg.norm(table[4:], axis=0)
    speed_m_s = float(speeds_m_s[0]) if len(speeds_m_s) else None
    if not len(still := np.flatnonzero(speeds_m_s < AT_REST_M_S)):
        return Stop(start_s, cause, speed_m_s, reaction_s, None, None)
    stopping_m = float(np.linalg.norm(np.diff(table[1:4, : still[0] + 1]), axis=0).sum())
    return Stop(start_s, cause, speed_m_s, reaction_s, float(table[0, still[0]] - start_s), stopping_m)
