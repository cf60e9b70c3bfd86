"""The controls of the cursor, and what the station was doing there."""

from collections.abc import Callable
from functools import partial

from numpy.typing import ArrayLike
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QPushButton, QWidget

from groundstation import wording
from groundstation.logs.report.drawing import clock
from groundstation.messages import Status
from groundstation.ui import units
from groundstation.ui.labels import ShortLabel, button, label, row, set_tone
from groundstation.ui.review.cursor import Cursor

SPEEDS = (0.1, 0.25, 0.5, 1, 2, 4, 8, 16)
_KEY = Qt.Key
_JUMP_S = 5.0


class Transport(QWidget):
    def __init__(self, cursor: Cursor) -> None:
        super().__init__()
        self._cursor = cursor
        self.alerts_s: list[float] = []
        self.play = button("play", "Play", lambda: cursor.play(not cursor.is_playing), "Play or pause (Space)")
        self.speed, self.time, self.state = QComboBox(), label("value"), ShortLabel("")
        self.speed.addItems([f"{speed:g}\N{MULTIPLICATION SIGN}" for speed in SPEEDS])
        self.speed.setCurrentIndex(SPEEDS.index(1))
        self.speed.setAccessibleName("Speed")
        self.speed.setToolTip("Speed (- and +)")
        self.speed.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.steps: dict[tuple[str, int], QPushButton] = {}
        self.buttons = row(
            button("small", "Rewind", self._rewind, "To the takeoff (Home)"), self.play, self.speed, spacing=4
        )
        stops: dict[tuple[str, str], Callable[[], ArrayLike]] = {
            ("Frame", "Left, Right"): lambda: cursor.reel.frames_s if cursor.reel else [],
            ("Plan", "Up, Down"): lambda: cursor.reel.plans_in_force_s if cursor.reel else [],
            ("Alert", "Page Up, Page Down"): lambda: self.alerts_s,
        }
        for (name, keys), times_s in stops.items():
            for direction, arrow, words in (-1, "\u2039", "Previous"), (1, "\u203a", "Next"):
                step = partial(self._step, times_s, direction)
                self.steps[name, direction] = each = button("small", arrow, step, f"{words} {name.lower()} ({keys})")
                each.setAccessibleName(f"{words} {name.lower()}")
                each.setAutoRepeat(True)
            self.buttons.addSpacing(8)
            self.buttons.addLayout(row(self.steps[name, -1], label("muted", name), self.steps[name, 1], spacing=4))
        self.buttons.addSpacing(10)
        self.buttons.addWidget(self.state, 1)
        self.setLayout(self.buttons)
        self.speed.currentIndexChanged.connect(self._set_speed)
        cursor.playing_changed.connect(lambda playing: self.play.setText("Pause" if playing else "Play"))
        cursor.moved.connect(lambda: self.time.setText(clock(cursor.time_s, 2)))

    def show_status(self, status: Status | None) -> None:
        words = (
            (wording.headline(status), units.converted(status.reason), *status.problems)
            if status
            else ("No status recorded",)
        )
        self.state.show_text(". ".join(dict.fromkeys(each.rstrip(".") for each in words if each)))
        set_tone(self.state, "caution" if not status or status.checks else "")

    def press(self, key: int, with_shift: bool) -> bool:
        """Whether the key is one of its own."""
        cursor, speed = self._cursor, self.speed.currentIndex()
        keys: dict[int, Callable[[], object]] = {
            _KEY.Key_Space: self.play.click,
            _KEY.Key_Left: self.steps["Frame", -1].click,
            _KEY.Key_Right: self.steps["Frame", 1].click,
            _KEY.Key_Up: self.steps["Plan", -1].click,
            _KEY.Key_Down: self.steps["Plan", 1].click,
            _KEY.Key_PageUp: self.steps["Alert", -1].click,
            _KEY.Key_PageDown: self.steps["Alert", 1].click,
            _KEY.Key_Home: self._rewind,
            _KEY.Key_Minus: lambda: self.speed.setCurrentIndex(max(speed - 1, 0)),
            **dict.fromkeys(
                (_KEY.Key_Plus, _KEY.Key_Equal), lambda: self.speed.setCurrentIndex(min(speed + 1, len(SPEEDS) - 1))
            ),
        }
        if with_shift:
            keys[_KEY.Key_Left] = lambda: cursor.seek(cursor.time_s - _JUMP_S)
            keys[_KEY.Key_Right] = lambda: cursor.seek(cursor.time_s + _JUMP_S)
        if key in keys:
            keys[key]()
        return key in keys

    def _rewind(self) -> None:
        self._cursor.seek(self._cursor.flight_s[0])

    def _step(self, times_s: Callable[[], ArrayLike], direction: int) -> None:
        self._cursor.step(times_s(), direction)

    def _set_speed(self, index: int) -> None:
        self._cursor.speed = SPEEDS[index]
