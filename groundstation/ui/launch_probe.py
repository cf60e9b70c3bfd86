"""For `bench window`: launches as `groundstation` does, and prints when it is first painted and when it has loaded."""

import os
import sys
import time

from PySide6.QtCore import QTimer, qInstallMessageHandler

from groundstation.cli import flying, main
from groundstation.ui import app
from groundstation.ui.window import Window


class TimedWindow(Window):
    is_painted = False

    def paintEvent(self, _: object) -> None:
        if not self.is_painted:
            self.is_painted = True
            QTimer.singleShot(0, lambda: print(time.monotonic(), flush=True))


def finish() -> None:
    print(time.monotonic(), flush=True)
    os._exit("torch" in sys.modules)


qInstallMessageHandler(lambda *_: None)
vars(app).update(Window=TimedWindow, stay_responsive=finish)
vars(flying).update(has_display=lambda: True)
main.app([])
