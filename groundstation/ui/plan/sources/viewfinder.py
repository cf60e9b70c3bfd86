"""The view of the town, which turns the mouse, keys and buttons into steps."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QColor, QFocusEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QGridLayout, QWidget

from groundstation.ui.labels import button
from groundstation.ui.picture import Picture
from planner.interface import Waypoint

_SPEEDS = np.array([16.0, 12.0, 8.0, 1.2])
"""Forward, right, down and turning, a second."""
_RAD_PER_PX, _M_PER_PX, _M_PER_NOTCH = 0.003, 0.04, 3.0
_TAP_S = 0.1
_FLASH_MS = 120
_Way = tuple[int, int]
"""An axis, and a direction along it."""
_Key = Qt.Key
_KEYS: dict[int, _Way] = {
    _Key.Key_W: (0, 1), _Key.Key_S: (0, -1), _Key.Key_Up: (0, 1), _Key.Key_Down: (0, -1),
    _Key.Key_D: (1, 1), _Key.Key_A: (1, -1),
    _Key.Key_F: (2, 1), _Key.Key_R: (2, -1), _Key.Key_PageDown: (2, 1), _Key.Key_PageUp: (2, -1),
    _Key.Key_E: (3, 1), _Key.Key_Q: (3, -1), _Key.Key_Right: (3, 1), _Key.Key_Left: (3, -1),
}  # fmt: skip
_PAD: dict[str, _Way] = {
    "Turn left": (3, -1), "Forward": (0, 1), "Turn right": (3, 1), "Down": (2, 1), "Back": (0, -1), "Up": (2, -1),
}  # fmt: skip


class Viewfinder(Picture):
    shot = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._held: set[_Way] = set()
        self._owed, self._dragged_from = np.zeros(4), np.zeros(2)
        self._flash = QTimer(self, singleShot=True, interval=_FLASH_MS)
        self._flash.timeout.connect(self.update)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.OpenHandCursor)
        self.setAccessibleName("View of the town")

    def make_pad(self) -> QWidget:
        grid = QGridLayout(pad := QWidget())
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(4)
        for index, (title, way) in enumerate(_PAD.items()):
            grid.addWidget(key := button("small", title), *divmod(index, 3))
            key.pressed.connect(partial(self._press, way))
            key.released.connect(partial(self._held.discard, way))
        return pad

    def take_step(self, elapsed_s: float) -> Waypoint | None:
        """All that the pilot has asked for since the last."""
        step, self._owed = self._owed, np.zeros(4)
        for axis, sign in self._held:
            step[axis] += sign * _SPEEDS[axis] * elapsed_s
        return Waypoint(*step.tolist()) if step.any() else None

    def flash(self) -> None:
        self._flash.start()
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self._flash.isActive():
            with QPainter(self) as painter:
                painter.fillRect(self.rect(), QColor(255, 255, 255, 110))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in (*_KEYS, _Key.Key_Space):
            super().keyPressEvent(event)
        elif not event.isAutoRepeat() and event.key() in _KEYS:
            self._press(_KEYS[event.key()])
        elif not event.isAutoRepeat():
            self.shot.emit()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() in _KEYS and not event.isAutoRepeat():
            self._held.discard(_KEYS[event.key()])

    def focusOutEvent(self, _: QFocusEvent) -> None:
        self._held.clear()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._dragged_from = np.array(event.position().toTuple())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        place = np.array(event.position().toTuple())
        right_px, down_px = place - self._dragged_from
        self._owed += (0, 0, -down_px * _M_PER_PX, -right_px * _RAD_PER_PX)
        self._dragged_from = place

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._owed[0] += event.angleDelta().y() / 120 * _M_PER_NOTCH

    def _press(self, way: _Way) -> None:
        """A tap may begin and end between two pictures, and must still count."""
        self._held.add(way)
        self._owed[way[0]] += way[1] * _SPEEDS[way[0]] * _TAP_S
