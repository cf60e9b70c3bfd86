"""Turns messages into the timeline of what happened."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from groundstation.messages import (
    Action,
    AutopilotText,
    Briefing,
    CameraTrouble,
    Command,
    Failure,
    GoalReached,
    Message,
    Outcome,
    Phase,
    PlannerReady,
    Progress,
    Reply,
    Status,
    Telemetry,
)

_PHASES = {
    Phase.ON_GROUND: "on the ground",
    Phase.ENGAGING: "starting",
    Phase.NAVIGATING: "flying to the photo",
    Phase.AT_GOAL: "at the goal",
    Phase.RELEASED: "not in control",
}


class Level(IntEnum):
    INFO = 0
    WARNING = 1
    ALERT = 2


@dataclass(frozen=True)
class Event:
    time_s: float
    kind: str
    """One of phase, check, command, goal, autopilot and station."""
    level: Level
    text: str
    """It can hold anything that a user or the autopilot wrote: show it as plain text."""


class Sieve:
    """Picks the few messages from which the timeline and the summary can be told."""

    def __init__(self) -> None:
        self._gists: dict[str, tuple[object, ...]] = {}

    def notable(self, message: object) -> Message | None:
        """The message without its pictures, or None if it tells nothing new."""
        match message:
            case Telemetry():
                return self._if_new(message, message.armed, message.mode, message.estimator_resets)
            case Status():
                reason = "" if message.phase in (Phase.NAVIGATING, Phase.RELEASED) else message.reason
                checks = [check.name for check in message.checks]
                gist = message.phase, message.outcome, message.goal, message.last_action, reason, checks
                return self._if_new(message, *gist)
            case CameraTrouble():
                return self._if_new(message, message.reason)
            case Briefing():
                return message.model_copy(update={"goals": ()})
            case GoalReached():
                return message.model_copy(update={"jpeg": b""})
            case Command() | Reply() | AutopilotText() | Failure() | PlannerReady():
                return message
        return None

    def _if_new(self, message: Message, *gist: object) -> Message | None:
        before, self._gists[message.kind] = self._gists.get(message.kind), gist
        return None if before == gist else message


class Narrator:
    """Give it the notable messages in order."""

    def __init__(self) -> None:
        self._status: Status | None = None
        self._telemetry: Telemetry | None = None
        self._commanded: tuple[Action, float] | None = None

    def tell(self, time_s: float, message: Message) -> list[Event]:
        """A reply is told at its command's time, so that it comes before what it caused."""
        if isinstance(message, Command):
            self._commanded = message.action, time_s
        elif isinstance(message, Reply) and self._commanded and self._commanded[0] is message.action:
            time_s, self._commanded = self._commanded[1], None
        return [Event(time_s, *told) for told in self._tell(message)]

    def _tell(self, message: Message) -> Iterator[tuple[str, Level, str]]:
        match message:
            case Status():
                yield from _status_changes(self._status, message)
                self._status = message
            case Telemetry():
                yield from _aircraft_changes(self._telemetry, message)
                self._telemetry = message
            case Reply():
                action = f"{message.action.value.replace('_', ' ').capitalize()} {message.check}".strip()
                text = f"{message.supervisor or 'The pilot'} pressed {action}"
                is_grave = message.refusal or message.action in (Action.ABORT, Action.KILL, Action.OVERRIDE)
                refusal = f", which was refused: {message.refusal}" if message.refusal else ""
                yield "command", Level.WARNING if is_grave else Level.INFO, text + refusal
            case GoalReached():
                yield "goal", Level.INFO, f"Goal {message.goal + 1} reached. {message.reason}"
            case AutopilotText():
                yield "autopilot", Level.WARNING if message.is_warning else Level.INFO, f"PX4: {message.text}"
            case Failure():
                yield "station", Level.ALERT, message.reason
            case CameraTrouble():
                yield "station", Level.WARNING, message.reason
            case PlannerReady():
                yield "station", Level.INFO, "The planner is ready"


def _status_changes(before: Status | None, status: Status) -> Iterator[tuple[str, Level, str]]:
    is_flying = status.phase is not Phase.ON_GROUND
    was = {check.name: check for check in before.checks} if before else {}
    for check in status.checks:
        if was.pop(check.name, None) is None and is_flying:
            yield "check", Level.WARNING if check.may_override else Level.ALERT, check.words
    for check in was.values() if is_flying else ():
        yield "check", Level.INFO, f"Cleared: {check.words}"
    previous = (before.phase, before.outcome, before.goal) if before else (Phase.ON_GROUND, status.outcome, status.goal)
    if (status.phase, status.outcome, status.goal) != previous:
        outcome = status.outcome if status.outcome is not previous[1] else None
        fell_short = outcome in (Outcome.ABORTED, Outcome.LOST)
        parts = filter(None, (outcome, _PHASES.get(status.phase, status.phase)))
        headline = ", ".join(parts).replace("_", " ").capitalize()
        yield "phase", Level.ALERT if fell_short else Level.INFO, ". ".join(filter(None, (headline, status.reason)))
    action = status.last_action
    if action and action[1] is Progress.FAILED and before and before.last_action != action:
        yield "command", Level.ALERT, f"The aircraft did not carry out {action[0].value.title()}"


def _aircraft_changes(before: Telemetry | None, now: Telemetry) -> Iterator[tuple[str, Level, str]]:
    if now.armed != bool(before and before.armed):
        yield "autopilot", Level.INFO, "Armed" if now.armed else "Disarmed"
    if before and before.mode is not now.mode:
        yield "autopilot", Level.INFO, f"PX4 is in {now.mode.value.title()} mode"
    if before and now.armed and before.estimator_resets not in (None, now.estimator_resets):
        yield "autopilot", Level.WARNING, "PX4's estimator reset"
