"""Keeps the laptop and its screen awake while the aircraft is armed."""

import threading

from PySide6.QtCore import QObject, Signal


class Awake(QObject):
    failed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._release: threading.Event | None = None

    def keep(self, awake: bool) -> None:
        if awake and not self._release:
            self._release = threading.Event()
            threading.Thread(target=self._hold, args=[self._release], daemon=True).start()
        elif self._release and not awake:
            self._release.set()
            self._release = None

    def _hold(self, release: threading.Event) -> None:
        """In a thread, since the desktop may be slow to answer."""
        from wakepy import keep

        with keep.presenting(on_fail="pass") as mode:
            if not (mode.active or release.is_set()):
                self.failed.emit()
            release.wait()
