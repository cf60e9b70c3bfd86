"""The pilot's window. It draws a stream of messages, and does not know where they come from."""

import time

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QFrame, QGridLayout, QHBoxLayout, QLabel, QPushButton, QSizePolicy, QVBoxLayout, QWidget

from groundstation import wording
from groundstation.flight.conditions import LINK_GAP_S, VIDEO_GAP_S
from groundstation.messages import (
    Action,
    AutopilotText,
    Briefing,
    Failure,
    Frame,
    Message,
    Outcome,
    Phase,
    Reply,
    Status,
    Telemetry,
)
from groundstation.ui import theme
from groundstation.ui.map import Map
from groundstation.ui.picture import Picture

_REFRESH_MS = 200
_NOTE_S = 8.0
_CORE_SILENCE_S = 1.5
_OUTCOME_COLOURS = {
    None: theme.TEXT,
    Outcome.ARRIVED: "#4cd787",
    Outcome.ABORTED: theme.CAUTION,
    Outcome.LOST: theme.CAUTION,
}


def _label(role: str, text: str = "") -> QLabel:
    label = QLabel(text)
    label.setObjectName(role)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(role in ("reason", "problems"))
    return label


def _panel(*widgets: QWidget) -> QFrame:
    panel = QFrame()
    panel.setObjectName("panel")
    layout = QVBoxLayout(panel)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(widget)
    return panel


class Window(QWidget):
    commanded = Signal(Action)

    def __init__(self) -> None:
        super().__init__()
        self.status: Status | None = None
        self._telemetry: Telemetry | None = None
        self._status_s = self._frame_s = self._note_s = 0.0
        self._note = self._failure = ""
        self._simulated = False

        self.video, self.goal, self.map = Picture(), Picture(), Map()
        self.headline, self.reason, self.problems = _label("headline"), _label("reason"), _label("problems")
        self._video_caption = _label("caption", "LIVE VIDEO")
        self.values = {name: _label("value") for name in wording.READINGS}
        self.buttons = {
            Action.START: QPushButton("Start"),
            Action.LAND: QPushButton("Land"),
            Action.ABORT: QPushButton("ABORT  (Esc)"),
        }
        for action, button in self.buttons.items():
            button.setObjectName(action.value)
            # Tab reaches a button but a click does not focus it, so a stray Space cannot start a flight.
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            # Abort acts as the button goes down; the others can still be slid off.
            (button.pressed if action is Action.ABORT else button.clicked).connect(
                lambda *_, a=action: self.commanded.emit(a)
            )
        abort_key = QShortcut(QKeySequence(Qt.Key.Key_Escape), self, context=Qt.ShortcutContext.ApplicationShortcut)
        abort_key.activated.connect(lambda: self.commanded.emit(Action.ABORT))
        self._lay_out()
        timer = QTimer(self)
        timer.timeout.connect(self._refresh)
        timer.start(_REFRESH_MS)
        self._refresh()

    def take(self, message: Message) -> None:
        now_s = time.monotonic()
        match message:
            case Briefing(mission=mission):
                self._simulated = mission.vehicle.simulated
                self.setWindowTitle(f"{mission.name} - Groundstation")
                self._video_caption.setText(f"LIVE VIDEO  ·  {'SIMULATED' if self._simulated else 'REAL'} AIRCRAFT")
                self.goal.show_jpeg(message.goal_jpeg)
                self.map.set_mission(mission)
            case Frame():
                self._frame_s = message.received_s
                self.video.show_jpeg(message.jpeg)
            case Telemetry():
                self._telemetry = message
            case Status():
                self.status, self._status_s = message, now_s
            case Failure():
                self._failure = message.reason
            case AutopilotText(is_warning=True):
                self._note, self._note_s = f"PX4: {message.text}", now_s
            case Reply(refusal=str(refusal)):
                self._note, self._note_s = f"{message.action.value.title()} refused: {refusal}", now_s

    def closeEvent(self, event: QCloseEvent) -> None:
        flying = self.status and self.status.phase not in (Phase.ON_GROUND, Phase.RELEASED)
        if flying and not self._simulated and time.monotonic() - self._status_s < _CORE_SILENCE_S:
            self._note, self._note_s = "Land before closing the window", time.monotonic()
            event.ignore()

    def _lay_out(self) -> None:
        self.setWindowTitle("Groundstation")
        self.setStyleSheet(theme.STYLE_SHEET)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setFocus()
        self.resize(1280, 720)
        top, bottom = QHBoxLayout(), QHBoxLayout()
        top.addWidget(_panel(self.headline, self.reason), 1)
        for name, value in self.values.items():
            value.setMinimumWidth(190 if name == "PX4 mode" else 88)
            top.addWidget(_panel(_label("caption", name.upper()), value))
        bottom.addWidget(self.buttons[Action.START])
        bottom.addWidget(self.buttons[Action.LAND])
        bottom.addSpacing(12)
        bottom.addWidget(self.problems, 1)
        bottom.addWidget(self.buttons[Action.ABORT])

        grid = QGridLayout(self)
        grid.setSpacing(8)
        grid.addLayout(top, 0, 0, 1, 2)
        grid.addWidget(_panel(self._video_caption, self.video), 1, 0, 2, 1)
        grid.addWidget(_panel(_label("caption", "GOAL PHOTO"), self.goal), 1, 1)
        grid.addWidget(_panel(self.map), 2, 1)
        grid.addLayout(bottom, 3, 0, 1, 2)
        self.map.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        for index, (column, row) in enumerate([(3, 5), (2, 6)]):
            grid.setColumnStretch(index, column)
            grid.setRowStretch(index + 1, row)

    def _refresh(self) -> None:
        now_s = time.monotonic()
        status = self.status if now_s - self._status_s < _CORE_SILENCE_S else None
        telemetry = self._telemetry if self._telemetry and now_s - self._telemetry.received_s < LINK_GAP_S else None
        frozen_s = now_s - self._frame_s
        frozen = f"No video for {frozen_s:.0f} s" if self._frame_s else "Waiting for video"
        self.video.set_notice(frozen if frozen_s > VIDEO_GAP_S / 2 else "")

        if status:
            self.headline.setText(wording.headline(status))
            self.headline.setStyleSheet(f"color: {_OUTCOME_COLOURS[status.outcome]}")
            self.reason.setText(
                status.reason
                or ("Start needs every problem below cleared" if status.problems else "Press Start to take off")
            )
        else:
            self.headline.setText("No contact with the core" if self.status else "Starting")
            self.headline.setStyleSheet(f"color: {theme.CAUTION if self.status else theme.TEXT}")
            self.reason.setText("Take over by radio. PX4's failsafe has the aircraft" if self.status else "")
        note = self._note if now_s - self._note_s < _NOTE_S else ""
        problems = (self._failure, *status.problems) if status and status.problems else ()
        self.problems.setText("  ·  ".join(filter(None, (note, *problems))))
        for name, text in wording.readings(status, telemetry).items():
            self.values[name].setText(text)
        for action in (Action.START, Action.LAND):
            self.buttons[action].setEnabled(status is not None and action in status.actions)
        if status and telemetry:
            self.map.show_flight(status, telemetry.pose)
