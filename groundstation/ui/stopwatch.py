"""For `bench video`: the real window in a process of its own. It prints each painted frame's stamp and time."""

import time

from PySide6.QtCore import QEvent, QObject, QTimer, qInstallMessageHandler

from groundstation.experiments.latency.stamp import read_stamp
from groundstation.link.client import Address
from groundstation.link.processes import read_settings
from groundstation.ui.app import run_window
from groundstation.ui.fly.video import VideoPanel
from groundstation.ui.sessions import Sessions
from groundstation.ui.window import Window


class Stopwatch(QObject):
    def __init__(self, video: VideoPanel) -> None:
        super().__init__(video)
        video.installEventFilter(self)

    def eventFilter(self, video: QObject, event: QEvent) -> bool:
        if event.type() is QEvent.Type.Paint and isinstance(video, VideoPanel) and not (image := video.image).isNull():
            stamp = read_stamp(lambda x, y: image.pixelColor(x, y).green(), image.width(), image.height())
            # The timer fires once the paint has ended and gone to the display.
            QTimer.singleShot(0, lambda: print(stamp, time.monotonic(), flush=True))
        return False


def begin(window: Window, sessions: Sessions) -> None:
    window.alerts.raised.disconnect(window.speaker.say)
    Stopwatch(window.fly.view.video)
    sessions.join(address)


qInstallMessageHandler(lambda *_: None)  # The offscreen platform complains at every change of layout.
address = read_settings(Address)
run_window("Fly", begin)
