"""Decides what the pilot is told, and which of several things comes first."""

import time
from collections import deque
from enum import IntEnum
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from groundstation import wording
from groundstation.flight.conditions import Condition, Effect
from groundstation.messages import (
    Action,
    AutopilotText,
    Check,
    Failure,
    GoalReached,
    Message,
    Phase,
    Progress,
    Reply,
    Status,
)
from groundstation.ui import units
from groundstation.ui.fly.latest import Clock, Latest

LOST_CORE = "This window has lost the core. Use the radio"
_SHOWN_S = 8.0
_REPEAT_S = 10.0
"""A flickering fault is told no more often than this."""


class Priority(IntEnum):
    NEWS = 1
    """Spoken and listed, but no banner."""
    CAUTION = 2
    WARNING = 3
    CRITICAL = 4


class Alert(NamedTuple):
    priority: Priority
    words: str
    remedy: str = ""


class Alerts(QObject):
    raised = Signal(Alert)

    def __init__(self, clock: Clock = time.monotonic) -> None:
        super().__init__()
        self._latest = Latest(clock)
        self._standing: list[Alert] = []
        self._passing: deque[tuple[Alert, float]] = deque(maxlen=20)
        self._told: deque[tuple[Alert, float]] = deque(maxlen=50)

    def take(self, message: Message) -> None:
        before = self._latest.last(Status)
        self._latest.take(message)
        match message:
            case Status():
                self.check()
                self._announce(message, before)
            case GoalReached():
                self.tell(Alert(Priority.NEWS, f"Goal {message.goal + 1} reached"))
            case AutopilotText(is_warning=True):
                self.tell(Alert(Priority.CAUTION, f"PX4: {message.text}"))
            case Failure():
                self.tell(Alert(Priority.WARNING, message.reason))
            # On the ground, Esc also closes menus and sheets.
            case Reply(refusal=str(refusal)) if message.action is not Action.ABORT or self._latest.is_armed:
                priority = Priority.CRITICAL if message.action is Action.ABORT else Priority.CAUTION
                self.tell(Alert(priority, f"{wording.title(message.action)} refused", units.converted(refusal)))

    def clear(self) -> None:
        self._latest.clear()
        self._standing = []
        self._passing.clear()
        self._told.clear()

    def tell(self, alert: Alert) -> None:
        """Something that happened, as against something that holds."""
        if alert.priority > Priority.NEWS:
            self._passing.appendleft((alert, self._latest.clock()))
        self._raise(alert)

    def check(self) -> None:
        """Call it often: silence sends no message."""
        status, standing = self._latest.status, []
        if status and self._latest.is_armed:  # On the ground, the preflight list says it.
            # The remedy of a mere warning, such as a fuller battery, is for the ground too.
            standing = [
                Alert(_priority(each), each.words, each.remedy * (not each.may_override)) for each in status.checks
            ]
        elif not status and self._latest.last(Status):
            standing = [Alert(Priority.CRITICAL if self._latest.is_armed else Priority.CAUTION, LOST_CORE)]
        before, self._standing = self._standing, standing
        for alert in standing:
            if alert not in before:
                self._raise(alert)

    def current(self) -> list[Alert]:
        """The most urgent first; among equals, the newest event and then the worst fault."""
        passing = [alert for alert, at_s in self._passing if self._latest.clock() - at_s < _SHOWN_S]
        return sorted(dict.fromkeys(passing + self._standing), key=lambda alert: -alert.priority)

    def _announce(self, status: Status, before: Status | None) -> None:
        if before is None:
            return
        headline = wording.headline(status)
        if status.phase is Phase.RELEASED and before.phase not in (Phase.RELEASED, Phase.ON_GROUND):
            self.tell(Alert(Priority.CRITICAL, headline, status.reason))
        elif headline != wording.headline(before) and status.phase not in (Phase.ENGAGING, Phase.AT_GOAL):
            self.tell(Alert(Priority.NEWS, headline))
        if status.last_action != before.last_action and status.last_action and status.last_action[1] is Progress.FAILED:
            failed = f"{wording.title(status.last_action[0])} failed"
            self.tell(Alert(Priority.CRITICAL, failed, "The aircraft has not confirmed it"))

    def _raise(self, alert: Alert) -> None:
        now_s = self._latest.clock()
        if alert.priority is Priority.NEWS:
            self.raised.emit(alert)
        elif not any(alert == told and now_s - at_s < _REPEAT_S for told, at_s in self._told):
            self._told.append((alert, now_s))
            self.raised.emit(alert)


def _priority(check: Check) -> Priority:
    """A check that this version does not know may come from a newer station."""
    condition = Condition.__members__.get(check.name.upper())
    effect = condition.effect if condition else Effect.PAUSE
    if effect >= Effect.LAND:
        return Priority.CRITICAL
    return Priority.WARNING if effect >= Effect.PAUSE else Priority.CAUTION
