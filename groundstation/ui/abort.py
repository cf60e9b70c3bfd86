"""The Abort button and its key."""

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QShowEvent
from PySide6.QtWidgets import QApplication, QPushButton

_KEY_DOWN = (QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress)
_WATCHED = frozenset((*_KEY_DOWN, QEvent.Type.KeyRelease, QEvent.Type.MouseButtonPress))


class AbortButton(QPushButton):
    """It sees every event before its receiver does: a menu or an editor would take Esc away from a shortcut."""

    aborted = Signal()

    def __init__(self) -> None:
        super().__init__("ABORT  (Esc)")
        self.setObjectName("abort")
        self.setToolTip("Brake and hold")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.pressed.connect(self._abort_once)
        # One press is offered to several widgets in turn, all before this timer can fire.
        self._same_press = QTimer(self, singleShot=True, interval=0)

    def showEvent(self, _: QShowEvent) -> None:
        """Not sooner, since the events of building the window would all pass through Python."""
        if application := QApplication.instance():
            application.installEventFilter(self)

    def eventFilter(self, _: QObject, event: QEvent) -> bool:
        if event.type() not in _WATCHED or not self.isVisible():
            return False
        if isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape and not event.isAutoRepeat():
            if event.type() in _KEY_DOWN:
                self._abort_once()
            else:
                self._same_press.stop()
        # An open menu takes the click that closes it.
        elif isinstance(event, QMouseEvent) and (menu := QApplication.activePopupWidget()):
            place = event.globalPosition().toPoint()
            if self.rect().contains(self.mapFromGlobal(place)) and not menu.geometry().contains(place):
                self._abort_once()
        return False

    def _abort_once(self) -> None:
        if not self._same_press.isActive():
            self._same_press.start()
            self.aborted.emit()
