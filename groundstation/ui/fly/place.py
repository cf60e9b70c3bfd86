"""The pilot's window. It draws a stream of messages, and does not know where they come from."""

import time

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QSizePolicy, QStackedWidget, QWidget

from groundstation import wording
from groundstation.flight.conditions import LINK_GAP_S, VIDEO_GAP_S
from groundstation.messages import (
    Action,
    AutopilotText,
    Briefing,
    Command,
    Failure,
    Frame,
    Invitation,
    Message,
    Outcome,
    Phase,
    Reply,
    Status,
    Telemetry,
    Welcome,
)
from groundstation.ui import theme
from groundstation.ui.checklist import Checklist
from groundstation.ui.controls import Controls
from groundstation.ui.invitation import InvitationCard
from groundstation.ui.labels import button, label, panel
from groundstation.ui.map import MapView
from groundstation.ui.picture import Picture

_REFRESH_MS = 200
_NOTE_S = 8.0
_CORE_SILENCE_S = 1.0
_HEADLINE_COLOURS = {None: theme.colours().text, Outcome.ARRIVED: theme.colours().good}


class FlyPlace(QWidget):
    commanded = Signal(Command)

    def __init__(self) -> None:
        super().__init__()
        self.status: Status | None = None
        self._telemetry: Telemetry | None = None
        self._status_s = self._frame_s = self._note_s = 0.0
        self._note = self._failure = ""
        self._is_simulated = False
        self._supervisor: str | None = None

        self.video, self.goal, self.map = Picture(), Picture(), MapView()
        self.headline, self.reason = label("title"), label("reason", wraps=True)
        self.progress, self.note = label("progress"), label("problem", wraps=True)
        self.values = {name: label("value") for name in wording.READINGS}
        self.controls, self.checklist, self.invitation = Controls(), Checklist(), InvitationCard()
        self.share, self.set_parameters = button("small", "Add a supervisor"), button("small", "Set parameters")
        self._video_caption, self._corner = label("caption", "LIVE VIDEO"), QStackedWidget()
        self._lay_out()

        self.controls.commanded.connect(self.command)
        self.checklist.commanded.connect(self.commanded)
        self.set_parameters.clicked.connect(lambda: self.command(Action.SET_PARAMETERS))
        self.share.setCheckable(True)
        self.share.toggled.connect(self._show_invitation)
        timer = QTimer(self)
        timer.timeout.connect(self._refresh)
        timer.start(_REFRESH_MS)
        self._refresh()

    def command(self, action: Action) -> None:
        self.commanded.emit(Command(action=action))

    def take(self, message: Message) -> None:
        self.map.take(message)
        match message:
            case Briefing(mission=mission):
                self._is_simulated = mission.vehicle.simulated
                self.setWindowTitle(f"{mission.name} - Groundstation")
                aircraft = "SIMULATED AIRCRAFT" if self._is_simulated else "REAL AIRCRAFT"
                self._video_caption.setText("  ·  ".join(["LIVE VIDEO", aircraft, *["SHADOW MODE"] * message.shadow]))
                self.goal.show_encoded(message.goals[0].jpeg)
            case Frame():
                self._frame_s = message.received_s
                self.video.show_encoded(message.jpeg)
            case Telemetry():
                self._telemetry = message
            case Status():
                self.status, self._status_s = message, time.monotonic()
            case Invitation():
                self.invitation.show_invitation(message)
            case Welcome():
                self._supervisor = message.supervisor
            case Failure():
                self._failure = message.reason
            case AutopilotText(is_warning=True):
                self._say(f"PX4: {message.text}")
            case Reply(refusal=str(refusal)):
                self._say(f"{message.action.value.title()} refused: {refusal}")

    def closeEvent(self, event: QCloseEvent) -> None:
        status = self._live_status()
        in_flight = status and status.phase not in (Phase.ON_GROUND, Phase.RELEASED)
        if in_flight and not (self._is_simulated or self._supervisor):
            self._say("Land before closing the window")
            event.ignore()

    def _say(self, note: str) -> None:
        self._note, self._note_s = note, time.monotonic()

    def _live_status(self) -> Status | None:
        return self.status if time.monotonic() - self._status_s < _CORE_SILENCE_S else None

    def _show_invitation(self, shown: bool) -> None:
        self._corner.setCurrentIndex(int(shown))
        if shown:
            self.command(Action.SHARE)

    def _lay_out(self) -> None:
        self.setWindowTitle("Groundstation")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setFocus()
        self.resize(1280, 720)
        top, notes = QHBoxLayout(), QHBoxLayout()
        top.addWidget(self.controls.kill)
        top.addWidget(panel(self.headline, self.reason), 1)
        for name, value in self.values.items():
            value.setMinimumWidth(190 if name == "PX4 mode" else 84)
            top.addWidget(panel(label("caption", name.upper()), value))
        notes.addWidget(self.progress)
        notes.addWidget(self.note, 1)
        notes.addWidget(self.set_parameters)
        notes.addWidget(self.share)
        self._corner.addWidget(panel(label("caption", "GOAL PHOTO"), self.goal))
        self._corner.addWidget(self.invitation)
        self.map.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

        grid = QGridLayout(self)
        grid.setSpacing(8)
        grid.addLayout(top, 0, 0, 1, 2)
        grid.addWidget(panel(self._video_caption, self.video), 1, 0, 2, 1)
        grid.addWidget(self._corner, 1, 1)
        grid.addWidget(panel(self.map), 2, 1)
        grid.addWidget(self.checklist, 3, 0, 1, 2)
        grid.addLayout(notes, 4, 0, 1, 2)
        grid.addWidget(self.controls, 5, 0, 1, 2)
        for index, (column, row) in enumerate([(3, 1), (2, 1)]):
            grid.setColumnStretch(index, column)
            grid.setRowStretch(index + 1, row)

    def _refresh(self) -> None:
        now_s, status = time.monotonic(), self._live_status()
        telemetry = self._telemetry if self._telemetry and now_s - self._telemetry.received_s < LINK_GAP_S else None
        frozen = f"No video for {now_s - self._frame_s:.0f} s" if self._frame_s else "Waiting for video"
        self.video.set_notice(frozen if now_s - self._frame_s > VIDEO_GAP_S / 2 else "")
        self._refresh_headline(status)
        checks = status.checks if status else ()
        self.progress.setText(wording.last_action(status) if status else "")
        notes = now_s - self._note_s < _NOTE_S and self._note, checks and self._failure
        self.note.setText("  ·  ".join(str(note) for note in notes if note))
        for name, text in wording.readings(status, telemetry).items():
            self.values[name].setText(text)

        actions = set(status.actions if status else ())
        if self._supervisor:
            actions &= {Action.LAND}
            actions |= {Action.RELEASE} if status and self._supervisor in status.latched_by else set()
        self.controls.offer(actions, is_supervisor=bool(self._supervisor))
        self.checklist.show_checks(checks, may_override=not self._supervisor)
        self.set_parameters.setVisible(Action.SET_PARAMETERS in actions)
        self.share.setVisible(not self._supervisor)
        self.map.set_stale(telemetry is None)

    def _refresh_headline(self, status: Status | None) -> None:
        if status:
            headline, colour = wording.headline(status), _HEADLINE_COLOURS.get(status.outcome, theme.colours().caution)
            reason = status.reason or ("Clear the checks below" if status.checks else "Every check has passed")
        elif self.status:
            headline, colour, reason = (
                "NO LINK",
                theme.colours().caution,
                "This window has lost the core. Use the radio",
            )
        else:
            headline, colour, reason = "Starting", theme.colours().text, ""
        self.headline.setText(headline)
        self.reason.setText(reason)
        if self.headline.styleSheet() != (style := f"color: {colour}"):
            self.headline.setStyleSheet(style)
