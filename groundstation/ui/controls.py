"""The buttons that command the aircraft."""

from collections.abc import Collection

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QHBoxLayout, QWidget

from groundstation.messages import Action
from groundstation.ui.labels import button

KILL_HOLD_MS = 2000
_KILL_RESTING, _KILL_HELD = "Kill motors\nhold for 2 s", "KEEP HOLDING:\nIT WILL FALL"
_TITLES = {
    Action.START: ("Start", "Arm, take off and fly to the photo, or take over from a hover"),
    Action.RESUME: ("Resume", "Go on to the photo from here"),
    Action.RETRACE: ("Retrace", "Come home slowly along the way it came"),
    Action.RETURN: ("Return", "PX4 climbs, flies straight home and lands. Needs GPS"),
    Action.LAND: ("Land", "Land straight down"),
    Action.RELEASE: ("Release", "Let the flight go on: lift your own abort, or do without a silent supervisor"),
}
_ONLY_WHEN_OFFERED = (Action.RESUME, Action.RELEASE)


class Controls(QWidget):
    """Kill is not in the row: `kill` is for the window to place far from Abort."""

    commanded = Signal(Action)

    def __init__(self) -> None:
        super().__init__()
        self.buttons = {action: button("action", title) for action, (title, _) in _TITLES.items()}
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        for action, each in self.buttons.items():
            each.setToolTip(_TITLES[action][1])
            if action is Action.ABORT:
                row.addStretch()
            row.addWidget(each)
            # Abort acts as the button goes down; the others can still be slid off.
            (each.pressed if action is Action.ABORT else each.clicked).connect(
                lambda *_, a=action: self.commanded.emit(a)
            )

        self.kill = button("kill", _KILL_RESTING)
        self._kill_timer = QTimer(self, singleShot=True, interval=KILL_HOLD_MS)
        self._kill_timer.timeout.connect(self._kill_if_held)
        self.kill.pressed.connect(lambda: self._hold_kill(True))
        self.kill.released.connect(lambda: self._hold_kill(False))

    def offer(self, actions: Collection[Action], is_supervisor: bool) -> None:
        """Abort is never disabled."""
        for action, each in (*self.buttons.items(), (Action.KILL, self.kill)):
            each.setEnabled(action in actions or action is Action.ABORT)
            for_pilot = action not in (Action.ABORT, Action.LAND, Action.RELEASE)
            is_hidden = (action in _ONLY_WHEN_OFFERED and action not in actions) or (is_supervisor and for_pilot)
            # Resume takes Start's place, so that the other buttons do not move under the pilot's hand.
            each.setHidden(is_hidden or (action is Action.START and Action.RESUME in actions))

    def _hold_kill(self, held: bool) -> None:
        self.kill.setText(_KILL_HELD if held else _KILL_RESTING)
        if held:
            self._kill_timer.start()
        else:
            self._kill_timer.stop()

    def _kill_if_held(self) -> None:
        if self.kill.isDown():
            self.commanded.emit(Action.KILL)
