"""Brings photos into the library, and from there into the mission."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path

from PySide6.QtCore import QBuffer, QObject, Signal
from PySide6.QtGui import QImage

from groundstation.mission.library import Entry, Library
from groundstation.mission.schema import MAX_GOALS, Mission
from groundstation.mission.tags import Scene, with_note
from groundstation.ui.background import in_background
from groundstation.ui.plan.draft import Draft

_Job = Callable[[], Entry]


class Intake(QObject):
    added = Signal(bool)
    """Whether the pilot is likely to want to look at the new goal, and not to go on taking photos."""
    refused = Signal(str)
    busy_changed = Signal()
    stored = Signal()

    def __init__(self, draft: Draft, library: Library) -> None:
        super().__init__(draft)
        self._draft, self.library = draft, library
        self.waiting: list[tuple[_Job, bool | None]] = []
        self._refusals: list[str] = []

    def add_files(self, paths: Sequence[Path], to_mission: bool = True) -> None:
        for path in paths:
            self._queue(partial(self.library.add_file, path), shows=True if to_mission else None)

    def add_image(self, image: QImage) -> None:
        def store() -> Entry:
            buffer = QBuffer()
            image.save(buffer, "PNG")  # type: ignore[call-overload]
            return self.library.add_bytes(bytes(buffer.data().data()), stamped("Pasted"), ".png")

        self._queue(store, shows=True)

    def add_jpeg(self, jpeg: bytes, name: str) -> None:
        self._queue(partial(self.library.add_bytes, jpeg, name), shows=False)

    def add_frame(self, jpeg: bytes, name: str, flown: Mission) -> None:
        """A picture by the camera of the mission that was flown."""
        scene = Scene(town=flown.simulator.town) if flown.vehicle.simulated else None
        noted = partial(with_note, jpeg, flown.camera.horizontal_fov_deg, scene)
        self._queue(lambda: self.library.add_bytes(noted(), name), shows=False)

    def add_entry(self, entry: Entry, shows: bool) -> None:
        self._queue(lambda: entry, shows)

    def _queue(self, job: _Job, shows: bool | None) -> None:
        """One at a time, so that goals keep their order and memory holds one photo. None is for the library alone."""
        self.waiting.append((job, shows))
        if len(self.waiting) == 1:
            self._next()

    def _next(self) -> None:
        self.busy_changed.emit()
        if self.waiting:
            in_background(self, self.waiting[0][0], self._take, self._refuse)
        elif refusals := list(dict.fromkeys(self._refusals)):
            self._refusals = []
            self.refused.emit("\n\n".join(refusals[:5] + [f"And {len(refusals) - 5} more."] * (len(refusals) > 5)))

    def _take(self, entry: Entry) -> None:
        goals, (_, shows) = self._draft.mission.goals, self.waiting.pop(0)
        if shows is not None and len(goals) >= MAX_GOALS:
            self._refusals.append(f"A mission holds {MAX_GOALS} goals. The other photos are in the library.")
        elif shows is not None:
            self._draft.edit_goals([*goals, self.library.goal(entry)])
            self.added.emit(shows)
        if not self.waiting:
            self.stored.emit()
        self._next()

    def _refuse(self, why: str) -> None:
        self.waiting.pop(0)
        self._refusals.append(why)
        self._next()


def stamped(source: str) -> str:
    return f"{source} {datetime.now():%H:%M:%S, %d %b}"
