"""For drills: the real window, offscreen in a process of its own, worked from standard input.

The line `abort` presses that button. Any other line is answered with the window's text, as a JSON string.
"""

import json
import os
import sys
import threading
import time

from PySide6.QtCore import QEvent, QPointF, Qt, QTimer, qInstallMessageHandler
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication, QLabel, QPushButton

from groundstation.link.client import Address
from groundstation.link.processes import read_settings
from groundstation.messages import Action
from groundstation.ui.app import run_window
from groundstation.ui.sessions import Sessions
from groundstation.ui.window import Window

_LEFT, _NONE = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton


def press_abort(window: Window) -> None:
    """Through the event queue, where a real press also waits for the window to finish painting."""
    button, place = window.findChild(QPushButton, Action.ABORT.value), QPointF(5, 5)
    assert button
    for kind, held in (QEvent.Type.MouseButtonPress, _LEFT), (QEvent.Type.MouseButtonRelease, _NONE):
        QApplication.postEvent(button, QMouseEvent(kind, place, place, _LEFT, held, Qt.KeyboardModifier.NoModifier))


def tell_text(window: Window) -> None:
    print(json.dumps("\n".join(label.text() for label in window.findChildren(QLabel))), flush=True)


def begin(window: Window, sessions: Sessions) -> None:
    window.alerts.raised.disconnect(window.speaker.say)  # Or a hundred aborts would be read aloud.
    sessions.join(address)


def obey() -> None:
    while not isinstance(window := QApplication.activeWindow(), Window):
        time.sleep(0.1)
    for line in sys.stdin.buffer:
        if line.strip() == b"abort":
            press_abort(window)
        else:
            QTimer.singleShot(0, window, lambda: tell_text(window))
    os._exit(0)


os.environ["QT_QPA_PLATFORM"] = "offscreen"
qInstallMessageHandler(lambda *_: None)  # The offscreen platform complains at every change of layout.
address = read_settings(Address)
threading.Thread(target=obey, daemon=True).start()
run_window("Fly", begin)
