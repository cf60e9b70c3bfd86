"""The mission being edited, with its history. Every page reads it, edits it, and follows `changed`."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QObject, Signal

from groundstation.mission.saving import MissionFile, checked
from groundstation.mission.schema import Goal, Mission, Vehicle
from groundstation.sim.rehearsing import with_goals
from planner.errors import InputError

_MAX_UNDOS = 500


class Draft(QObject):
    changed = Signal()
    started = Signal()
    """It has become another mission."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.number, self.mission = 0, Mission.model_construct(goals=())
        self.start(None)

    def start(self, file: MissionFile | None) -> None:
        self.file, self.number = file, self.number + 1
        self.undos: list[Mission] = []
        self.redos: list[Mission] = []
        self._saved = file.mission if file else _for_the_same_aircraft(self.mission)
        self._become(self._saved)
        self.started.emit()

    @property
    def is_modified(self) -> bool:
        return self.mission != self._saved

    @property
    def has_work_to_lose(self) -> bool:
        """Trying other towns before the first goal is no work."""
        is_only_roaming = not self.file and self.mission == self._saved.model_copy(
            update={"simulator": self.mission.simulator}
        )
        return self.is_modified and not is_only_roaming

    def mark_saved(self, draft: Mission, file: MissionFile) -> None:
        """From here on it names the copies of its photos, unless it was edited during the save."""
        self.file, self._saved = file, file.mission
        self._become(file.mission if self.mission is draft else self.mission)

    def edit(self, mission: Mission, field: object = None) -> None:
        """A run of edits to one `field`, such as typing, is undone as one."""
        if mission == self.mission:
            return
        if field is None or field != self._field:
            self.undos = [*self.undos[-_MAX_UNDOS:], self.mission]
        self.redos = []
        self._become(mission, field)

    def edit_section(self, section: str, field: object = None, **values: Any) -> None:
        edited = getattr(self.mission, section).model_copy(update=values)
        self.edit(self.mission.model_copy(update={section: edited}), field)

    def edit_goals(self, goals: Sequence[Goal], field: object = None) -> None:
        self.edit(with_goals(self.mission, goals), field)

    def undo(self) -> None:
        if self.undos:
            self.redos.append(self.mission)
            self._become(self.undos.pop())

    def redo(self) -> None:
        if self.redos:
            self.undos.append(self.mission)
            self._become(self.redos.pop())

    def _become(self, mission: Mission, field: object = None) -> None:
        self.mission, self._field, self.mistake = mission, field, ""
        try:
            checked(mission)
        except InputError as error:
            self.mistake = str(error) if mission.goals else "Add a goal photo first."
        self.changed.emit()


def _for_the_same_aircraft(last: Mission) -> Mission:
    """The calibrated camera carries over. Being a simulator, which waives checks, does not."""
    vehicle = Vehicle() if last.vehicle.simulated else last.vehicle
    return Mission.model_construct(goals=(), vehicle=vehicle, camera=last.camera, planner=last.planner)
