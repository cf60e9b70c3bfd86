"""What a stream of messages says now. The clock is passed in, so a replay ages as the flight did."""

import time
from collections.abc import Callable
from typing import TypeVar, cast

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from groundstation.flight.conditions import LINK_GAP_S
from groundstation.messages import Briefing, GoalPicture, Message, Phase, Status, Telemetry

Clock = Callable[[], float]
"""Seconds, on the clock of the messages' own times."""
CORE_SILENCE_S = 1.0
_Kind = TypeVar("_Kind", bound=Message)


class Latest:
    def __init__(self, clock: Clock = time.monotonic) -> None:
        self.clock = clock
        self._messages: dict[type, tuple[Message, float]] = {}

    def take(self, message: Message) -> None:
        self._messages[type(message)] = message, self.clock()

    def clear(self) -> None:
        self._messages.clear()

    def last(self, kind: type[_Kind]) -> _Kind | None:
        """However old."""
        return cast(_Kind, self._messages[kind][0]) if kind in self._messages else None

    def age_s(self, kind: type) -> float | None:
        if kind not in self._messages:
            return None
        message, taken_s = self._messages[kind]
        return max(0.0, self.clock() - getattr(message, "received_s", taken_s))

    def fresh(self, kind: type[_Kind], within_s: float) -> _Kind | None:
        age_s = self.age_s(kind)
        return self.last(kind) if age_s is not None and age_s < within_s else None

    def begins_a_flight(self, message: Message) -> bool:
        """Ask before taking it."""
        before = self.last(Status)
        was_on_ground = before is not None and before.phase is Phase.ON_GROUND
        return was_on_ground and isinstance(message, Status) and message.phase is not Phase.ON_GROUND

    @property
    def status(self) -> Status | None:
        return self.fresh(Status, CORE_SILENCE_S)

    @property
    def telemetry(self) -> Telemetry | None:
        return self.fresh(Telemetry, LINK_GAP_S)

    @property
    def is_armed(self) -> bool:
        """As last heard: silence does not bring an aircraft down."""
        status, telemetry = self.last(Status), self.last(Telemetry)
        return bool((status and status.phase is not Phase.ON_GROUND) or (telemetry and telemetry.armed))

    @property
    def is_simulated(self) -> bool:
        briefing = self.last(Briefing)
        return bool(briefing and briefing.mission.vehicle.simulated)

    @property
    def is_armed_for_real(self) -> bool:
        return self.is_armed and not self.is_simulated

    @property
    def goal_number(self) -> int:
        status, briefing = self.last(Status), self.last(Briefing)
        return min(status.goal, len(briefing.goals) - 1) if status and briefing else 0

    @property
    def goal(self) -> GoalPicture | None:
        briefing = self.last(Briefing)
        return briefing.goals[self.goal_number] if briefing and briefing.goals else None


def every(period_ms: int, widget: QWidget, refresh: Callable[[], None]) -> None:
    """While the widget shows."""
    timer = QTimer(widget, interval=period_ms)
    timer.timeout.connect(lambda: refresh() if widget.isVisible() else None)
    timer.start()


class Panel(QWidget):
    """It draws a stream of messages, live or replayed."""

    def __init__(self, clock: Clock = time.monotonic, period_ms: int = 200) -> None:
        super().__init__()
        self.latest = Latest(clock)
        every(period_ms, self, self.refresh)

    def take(self, message: Message) -> None:
        self.latest.take(message)

    def clear(self) -> None:
        self.latest.clear()
        self.refresh()

    def refresh(self) -> None:
        raise NotImplementedError

    def showEvent(self, _: QShowEvent) -> None:
        self.refresh()
