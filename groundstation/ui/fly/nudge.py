"""Small moves while holding. One press is one move: nothing repeats."""

import math

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QPushButton

from groundstation.messages import Action, Command
from groundstation.ui import units
from groundstation.ui.fly.latest import Panel
from groundstation.ui.labels import button, column, label, row
from planner.interface import Waypoint

STEP_M, TURN_DEG = 0.5, 10
_TURN_RAD = math.radians(TURN_DEG)
_MOVES = {
    "↶ Turn": (0, 0, Waypoint(0, 0, 0, -_TURN_RAD)),
    "Forward": (0, 1, Waypoint(STEP_M, 0, 0, 0)),
    "Turn ↷": (0, 2, Waypoint(0, 0, 0, _TURN_RAD)),
    "Up": (0, 4, Waypoint(0, 0, -STEP_M, 0)),
    "Left": (1, 0, Waypoint(0, -STEP_M, 0, 0)),
    "Back": (1, 1, Waypoint(-STEP_M, 0, 0, 0)),
    "Right": (1, 2, Waypoint(0, STEP_M, 0, 0)),
    "Down": (1, 4, Waypoint(0, 0, STEP_M, 0)),
}


class NudgePad(Panel):
    commanded = Signal(Command)

    def __init__(self) -> None:
        super().__init__()
        self.buttons: dict[str, QPushButton] = {}
        self.lock, self._words = button("", "Lock"), label("muted", wraps=True)
        grid = QGridLayout()
        grid.setColumnMinimumWidth(3, 16)
        for title, (line, place, move) in _MOVES.items():
            self.buttons[title] = each = button("action", title)
            each.clicked.connect(lambda *_, move=move: self.commanded.emit(Command(action=Action.NUDGE, nudge=move)))
            grid.addWidget(each, line, place)
        layout = column(self._words, None, row(None, self.lock), spacing=12)
        layout.insertLayout(1, grid)
        self.setLayout(layout)

    def refresh(self) -> None:
        status = self.latest.status
        self._words.setText(
            f"Each press moves {units.length(STEP_M, 1)} or turns {TURN_DEG}°, as the camera faces. "
            "Look first: the camera sees only ahead."
        )
        for each in self.buttons.values():
            each.setEnabled(bool(status and Action.NUDGE in status.actions))
