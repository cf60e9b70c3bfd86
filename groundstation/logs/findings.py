"""What a reviewer should look at, spotted in the log."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from groundstation.flight.conditions import LINK_GAP_S, VIDEO_GAP_S, Condition
from groundstation.logs import series
from groundstation.logs.events import Level
from groundstation.logs.measures import Measures, Period, phases, while_armed
from groundstation.logs.reader import FlightLog
from groundstation.messages import Action, AutopilotText, Phase, Reply, Status, Telemetry

CIRCLING_S, CIRCLING_M, CIRCLING_SHARE = 40, 30.0, 0.2
"""It flew this far in this time, and ended nearer to where it began than this share of the way."""
IMPACT_M_S, IMPACT_M_S2 = 1.5, 20.0
"""A change of velocity this large and this quick is twice what PX4's steepest tilt gives."""
_DAY_S = 86_400
POOR_TRACKING_M = 2.5
NEAR_FENCE_M = 2.0
NEAR_OBSTACLE_M = 1.5
SLOW_PLAN_S = 4.0
LOW_BATTERY_PERCENT = 25
FALLING_M_S = 6.0
"""Faster than any descent that a mission can ask for."""


@dataclass(frozen=True)
class Finding:
    name: str
    level: Level
    time_s: float
    """Of the worst, or else the first, case."""
    title: str
    text: str


def find(log: FlightLog, measures: Measures) -> list[Finding]:
    """The gravest first."""
    found = [
        *_record(log),
        *_circling(log),
        *_gaps(log, measures),
        *_extremes(log),
        *_resets(log),
        *_impact(log),
        *_words(log),
    ]
    return sorted(found, key=lambda finding: (-finding.level, finding.time_s))


def _record(log: FlightLog) -> Iterator[Finding]:
    if log.damage:
        yield Finding("damaged", Level.ALERT, log.length_s, "Damaged log", log.damage)
    if (last := log.summary.last_seen) and last.armed:
        text = "The log does not show a landing. Start a search at the last known position."
        yield Finding("ends_armed", Level.ALERT, last.time_s, "Last heard while armed", text)


def _circling(log: FlightLog) -> Iterator[Finding]:
    times_s, *position = log.stream(Telemetry).columns("time_s", *series.POSITION[:2])
    for phase, period in phases(log):
        if phase is Phase.NAVIGATING and period.length_s > CIRCLING_S and len(times_s):
            each_second = np.arange(period.start_s, period.start_s + min(period.length_s, _DAY_S))
            track = np.array([np.interp(each_second, times_s, axis) for axis in position])
            along_m = np.append(0, np.linalg.norm(np.diff(track), axis=0).cumsum())
            flown_m = along_m[CIRCLING_S:] - along_m[:-CIRCLING_S]
            gained_m = np.linalg.norm(track[:, CIRCLING_S:] - track[:, :-CIRCLING_S], axis=0)
            for first in np.flatnonzero((flown_m > CIRCLING_M) & (gained_m < CIRCLING_SHARE * flown_m))[:1]:
                text = f"It flew {flown_m[first]:.0f} m in {CIRCLING_S} s, and got only {gained_m[first]:.0f} m away."
                yield Finding("circling", Level.WARNING, float(each_second[first]), "Circling", text)
                return


def _gaps(log: FlightLog, measures: Measures) -> Iterator[Finding]:
    def of(name: str, title: str, what: str, gaps: list[Period], grave_s: float) -> Finding:
        worst = max(gaps, key=lambda gap: gap.length_s)
        others = f", the longest of {len(gaps)} gaps" * (len(gaps) > 1)
        level = Level.ALERT if worst.length_s > grave_s else Level.WARNING
        return Finding(name, level, worst.start_s, title, f"No {what} came for {worst.length_s:.1f} s{others}.")

    if measures.telemetry_gaps:
        yield of("link_gaps", "Link gaps", "position", measures.telemetry_gaps, LINK_GAP_S)
    if measures.video_gaps:
        yield of("stale_video", "Stale video", "video", measures.video_gaps, VIDEO_GAP_S)
        return
    for time_s, status in log.notable:
        checks = status.checks if isinstance(status, Status) and status.phase is not Phase.ON_GROUND else ()
        if any(check.name == Condition.NO_VIDEO.check.name for check in checks):
            text = "Video kept coming, but its pictures were frozen, repeated or damaged."
            yield Finding("stale_video", Level.ALERT, time_s, "Stale video", text)
            return


def _extremes(log: FlightLog) -> Iterator[Finding]:
    ceiling_m = log.mission.fence.ceiling_m
    # The series, 1 if high is bad, the limit, and what to say. Of those on one series, the first that applies.
    rules = (
        ("tracking_error", 1, POOR_TRACKING_M, Level.WARNING, "Poor tracking", "It was {:.1f} m from its setpoint."),
        ("fence_margin", -1, 0.0, Level.ALERT, "Outside the fence", "It went {:.1f} m beyond the edge."),
        ("fence_margin", -1, NEAR_FENCE_M, Level.WARNING, "Near the fence", "It came within {:.1f} m of the edge."),
        ("climb", -1, -FALLING_M_S, Level.ALERT, "Falling", "It sank at {:.1f} m/s."),
        ("height", 1, ceiling_m, Level.ALERT, "Above the ceiling", "It climbed to {:.1f} m."),
        ("nearest_obstacle", -1, NEAR_OBSTACLE_M, Level.WARNING, "Near an obstacle", "The nearest echo was {:.1f} m."),
        ("planning_delay", 1, SLOW_PLAN_S, Level.WARNING, "Slow planning", "A plan came {:.1f} s after its frame."),
        ("battery", -1, LOW_BATTERY_PERCENT, Level.WARNING, "Low battery", "It fell to {:.0f}%."),
    )
    told = set()
    for name, sign, limit, level, title, text in rules:
        times_s, values = while_armed(log, name)
        if len(values) and name not in told and sign * values[worst := (sign * values).argmax()] > sign * limit:
            told.add(name)
            key = title.lower().replace(" ", "_")
            yield Finding(key, level, float(times_s[worst]), title, text.format(abs(values[worst])))


def _impact(log: FlightLog) -> Iterator[Finding]:
    table = log.stream(Telemetry).columns("time_s", "received_s", "armed", *series.VELOCITY)
    table = table[:, (np.diff(table[1], prepend=0) > 0) & (table[2] == 1)]
    change_m_s = np.linalg.norm(np.diff(table[3:]), axis=0)
    for first in np.flatnonzero((change_m_s > IMPACT_M_S) & (change_m_s > IMPACT_M_S2 * np.diff(table[1])))[:1]:
        text = f"Its velocity changed by {change_m_s[first]:.1f} m/s at once: it hit something, or the estimate jumped."
        yield Finding("impact", Level.ALERT, float(table[0, first + 1]), "Possible impact", text)


def _resets(log: FlightLog) -> Iterator[Finding]:
    times_s, counts = while_armed(log, "estimator_resets")
    if len(resets_s := times_s[1:][np.diff(counts) != 0]):
        text = f"PX4's estimator reset {_times(len(resets_s))}. The track and the fence may have shifted."
        yield Finding("estimator_resets", Level.WARNING, float(resets_s[0]), "Estimator resets", text)


def _words(log: FlightLog) -> Iterator[Finding]:
    replies = [(time_s, each) for time_s, each in log.notable if isinstance(each, Reply)]
    cases = {
        "Overridden checks": [
            (time_s, each.check.replace("_", " "))
            for time_s, each in replies
            if each.action is Action.OVERRIDE and not each.refusal
        ],
        "Refused commands": [
            (time_s, f"{each.action.title()}: {each.refusal}") for time_s, each in replies if each.refusal
        ],
        "Warnings from PX4": [
            (time_s, each.text) for time_s, each in log.notable if isinstance(each, AutopilotText) and each.is_warning
        ],
    }
    for title, said in cases.items():
        if texts := list(dict.fromkeys(text.rstrip(".") for _, text in said)):
            text = "; ".join(texts[:5]) + f"; and {len(texts) - 5} more" * (len(texts) > 5) + "."
            yield Finding(title.lower().replace(" ", "_"), Level.WARNING, said[0][0], title, text)


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")
