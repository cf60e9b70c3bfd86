"""Reads each goal's photo as the flight will, one at a time and off the window's thread."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from groundstation.mission.goals import frame_goal, read_original
from groundstation.mission.library import THUMBNAIL_PX
from groundstation.mission.photos import WORKING_PX, Photo, reduced, to_jpeg
from groundstation.mission.schema import Goal
from groundstation.mission.tags import Tags
from groundstation.ui.background import in_background
from groundstation.ui.plan.draft import Draft
from planner.errors import InputError


@dataclass(frozen=True)
class Original:
    jpeg: bytes
    size: tuple[int, int]
    tags: Tags
    was_transparent: bool


@dataclass(frozen=True)
class Reading:
    """Pictures are kept compressed, since a mission may have 50."""

    refusal: str = ""
    original: Original | None = None
    planner_jpeg: bytes = b""
    thumbnail: bytes = b""
    horizontal_fov_rad: float | None = None
    warnings: tuple[str, ...] = ()


class Readings(QObject):
    changed = Signal()

    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self._draft, self._is_reading = draft, False
        self._known: dict[Hashable, Reading] = {}
        self._decoded: tuple[Hashable, Photo] | None = None
        draft.changed.connect(self.refresh)

    def of(self, goal: Goal) -> Reading | None:
        """None until it has been read."""
        return self._known.get(_key(goal))

    def refresh(self) -> None:
        goals = {_key(goal): goal for goal in self._draft.mission.goals}
        self._known = {key: reading for key, reading in self._known.items() if key in goals}
        key = next((key for key in goals if key not in self._known), None)
        if key is None or self._is_reading:
            return

        def take(reading: Reading) -> None:
            self._known[key], self._is_reading = reading, False
            self.refresh()
            self.changed.emit()

        self._is_reading = True
        in_background(self, lambda: self._read(goals[key]), take, lambda why: take(Reading(why)))

    def _read(self, goal: Goal) -> Reading:
        """The last photo stays decoded, so that adjusting its crop is quick."""
        version = _version(goal), goal.crop is None
        if not self._decoded or self._decoded[0] != version:
            self._decoded = version, read_original(goal)
        photo = self._decoded[1]
        original = Original(to_jpeg(reduced(photo.pixels, WORKING_PX)), photo.size, photo.tags, photo.was_transparent)
        try:
            framed, warnings = frame_goal(goal, photo)
        except InputError as error:
            return Reading(str(error), original)
        pictures = to_jpeg(framed.pixels), to_jpeg(reduced(framed.pixels, THUMBNAIL_PX))
        return Reading("", original, *pictures, framed.horizontal_fov_rad, tuple(warnings))


def _key(goal: Goal) -> Hashable:
    return _version(goal), goal.crop, goal.horizontal_fov_deg


def _version(goal: Goal) -> Hashable:
    with suppress(OSError):
        return goal.photo, goal.photo.stat().st_mtime_ns
    return goal.photo
