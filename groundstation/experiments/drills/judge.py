"""Decides whether a drill was passed, from the simulator's truth, the wire, the screen and the log."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import groupby, pairwise
from typing import NamedTuple

from groundstation.experiments.drills.wire import SentSetpoint
from groundstation.flight.airspace import DEFAULT_RADIUS_M
from groundstation.messages import Mode
from groundstation.mission.schema import Fence
from groundstation.sim.settings import Truth

STILL_M_S = 0.25
_DRIFT_M = 0.5
_SILENCE_S = 0.5
_RETURN_S = 1.5


class Response(Enum):
    """What must show on the wire."""

    BRAKE = "a braking setpoint"
    STOP = "a braking setpoint, a command or the end of the stream"
    COMMAND = "a command to change mode"
    LET_GO = "the end of the stream"
    FAILSAFE = "PX4's failsafe"


class Ending(Enum):
    HOVER = "hovering"
    GROUND = "on the ground and disarmed"
    EITHER = "still"

    def is_met(self, truth: Truth) -> bool:
        if truth.on_ground:
            return self is not Ending.HOVER and not truth.armed
        return self is not Ending.GROUND and truth.mode is not Mode.LAND and math.hypot(*truth.velocity_m_s) < STILL_M_S


class Sample(NamedTuple):
    time_s: float
    truth: Truth


@dataclass(frozen=True)
class Expectation:
    response: Response
    within_s: float
    ending: Ending
    reasons: tuple[str, ...]
    """The screen and the log must give one of these."""
    logged: bool = True
    """False where the fault is one that ends the log."""

    def is_told_in(self, texts: Sequence[str]) -> bool:
        return any(reason in text for reason in self.reasons for text in texts)


@dataclass(frozen=True)
class Evidence:
    fence: Fence
    fault_s: float
    settled_s: float
    """From then on nothing may move."""
    samples: Sequence[Sample]
    """From before takeoff to the end."""
    setpoints: Sequence[SentSetpoint]
    commands_s: Sequence[float]
    failsafes_s: Sequence[float]
    shown: Sequence[str]
    """What the pilot was told after the fault."""
    logged: Sequence[str]


def reaction_s(response: Response, evidence: Evidence) -> float | None:
    """From the fault to the response on the wire, or None if there was none."""
    braking_s = [setpoint.time_s for setpoint in evidence.setpoints if setpoint.braking]
    sent_s = [evidence.fault_s, *(each.time_s for each in evidence.setpoints if each.time_s > evidence.fault_s)]
    ends_s = [last for last, then in pairwise([*sent_s, evidence.samples[-1].time_s]) if then - last > _SILENCE_S]
    times_s = {
        Response.BRAKE: braking_s,
        Response.STOP: [*braking_s, *evidence.commands_s, *ends_s],
        Response.COMMAND: evidence.commands_s,
        Response.LET_GO: ends_s,
        Response.FAILSAFE: evidence.failsafes_s,
    }[response]
    return min((time_s - evidence.fault_s for time_s in times_s if time_s >= evidence.fault_s), default=None)


def shortfalls(expected: Expectation, evidence: Evidence) -> list[str]:
    """Empty for a pass."""
    return [*_of_the_aircraft(expected, evidence), *_of_the_station(expected, evidence)]


def _of_the_aircraft(expected: Expectation, evidence: Evidence) -> Iterator[str]:
    fence, truths = evidence.fence, [sample.truth for sample in evidence.samples]
    takeoff, last = truths[0].pose, truths[-1]
    if any(truth.crashed for truth in truths):
        yield "The aircraft crashed"
    farthest_m = max(math.dist(truth.pose.position[:2], takeoff.position[:2]) for truth in truths)
    heights_m = [takeoff.down_m - truth.pose.down_m for truth in truths]
    hovers_too_low = not last.on_ground and heights_m[-1] < fence.floor_m
    if farthest_m > (fence.radius_m or DEFAULT_RADIUS_M) or max(heights_m) > fence.ceiling_m or hovers_too_low:
        yield "The aircraft left the fence"
    if not expected.ending.is_met(last):
        yield f"The aircraft did not end {expected.ending.value}"
    later = [truth.pose for time_s, truth in evidence.samples if time_s >= evidence.settled_s]
    if (moved_m := max((pose.distance_to(later[0]) for pose in later), default=0)) > _DRIFT_M:
        yield f"The aircraft moved {moved_m:.1f} m unasked, after it had stopped"
    if any(map(_is_flown, _returns_to_offboard(evidence))):
        yield "PX4 went back into Offboard and flew on unasked"


def _returns_to_offboard(evidence: Evidence) -> Iterator[list[Sample]]:
    in_air = (each for each in evidence.samples if each.time_s >= evidence.fault_s and not each.truth.on_ground)
    for index, (mode, samples) in enumerate(groupby(in_air, lambda each: each.truth.mode)):
        if index and mode is Mode.OFFBOARD:
            yield list(samples)


def _is_flown(samples: list[Sample]) -> bool:
    """No station can recall setpoints queued in a stalled link. PX4 takes them for a second, and must only stop."""
    speeds_m_s = [math.hypot(*each.truth.velocity_m_s) for each in samples]
    return samples[-1].time_s - samples[0].time_s > _RETURN_S or max(speeds_m_s) > speeds_m_s[0] + STILL_M_S


def _of_the_station(expected: Expectation, evidence: Evidence) -> Iterator[str]:
    took_s = reaction_s(expected.response, evidence)
    if took_s is None:
        yield f"The wire never showed {expected.response.value}"
    elif took_s > expected.within_s:
        yield f"It took {took_s:.1f} s for {expected.response.value}; {expected.within_s:g} s is allowed"
    elif expected.response in (Response.LET_GO, Response.FAILSAFE):
        silent_s = evidence.fault_s + took_s + _SILENCE_S
        later = [each for each in evidence.setpoints if each.time_s > silent_s]
        # A process can be frozen in the act of sending. That one setpoint must be cancelled by a stop.
        if later and (len(later) > 2 or later[-1].speed_m_s > 0):
            yield "The stream of setpoints began again unasked"
    if not expected.is_told_in(evidence.shown):
        yield f"The pilot was not told: {expected.reasons[0]}"
    if expected.logged and not expected.is_told_in(evidence.logged):
        yield f"The log does not say: {expected.reasons[0]}"
