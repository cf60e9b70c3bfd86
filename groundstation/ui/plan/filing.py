"""New, open and save, none of which may lose the pilot's work."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QMenu, QWidget

from groundstation.mission.saving import MissionFile, file_stem, save_mission
from groundstation.ui import dialogs, preferences
from groundstation.ui.background import in_background
from groundstation.ui.labels import button, row
from groundstation.ui.plan.draft import Draft

EXAMPLES = Path(__file__).resolve().parents[3] / "missions"
_KINDS = "Missions (*.toml)"
_MAX_RECENT = 6
_Then = Callable[[], object] | None


class Filing(QWidget):
    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self._draft, self._menu, self._is_saving = draft, QMenu(self), False
        self.new_button = button("flat", "New", self.new, "Keeps the vehicle, the camera and the planner")
        self.open_button = button("flat", "Open", self._offer_missions)
        self.save_button = button("flat", "Save", self.save)
        self.save_as_button = button("flat", "Save as…", self.save_as, "Copies the photos too, as to a USB stick")
        self.setLayout(row(self.new_button, self.open_button, self.save_button, self.save_as_button, spacing=0))

    def new(self) -> None:
        self.after_settling(lambda: self._draft.start(None))

    def choose(self) -> None:
        dialogs.choose_file(self, "Open a mission", _KINDS, self.open)

    def open(self, path: Path) -> None:
        def take(file: MissionFile) -> None:
            self._draft.start(file)
            self._remember(file.path)

        def refuse(why: str) -> None:
            dialogs.ask(self, "The mission cannot be opened", why, {"OK": None, "Try again": read})

        def read() -> None:
            in_background(self, lambda: MissionFile.read(path), take, refuse)

        self.after_settling(read)

    def save(self, then: _Then = None) -> None:
        file = self._draft.file
        if not file or _is_example(file.path):
            self.save_as(then)
        elif file.has_changed_on_disk():
            text = f"{file.path.name} has been changed by something else since it was opened here."
            overwrite = partial(self._write, file.path, then)
            choices: dialogs.Choices = {"Save as…": lambda: self.save_as(then), "Overwrite": overwrite, "Cancel": None}
            dialogs.ask(self, "The file has changed", text, choices)
        else:
            self._write(file.path, then)

    def save_as(self, then: _Then = None) -> None:
        if self._draft.mistake:
            self._refuse(self._draft.mistake)
            return
        name = f"{file_stem(self._draft.mission.name)}.toml"
        dialogs.choose_new_file(self, "Save the mission", _KINDS, name, lambda path: self._write(path, then))

    def after_settling(self, then: Callable[[], object]) -> None:
        """Runs `then` once the pilot has saved or given up their changes."""
        if self._draft.has_work_to_lose:
            choices: dialogs.Choices = {"Save": lambda: self.save(then), "Discard": then, "Cancel": None}
            dialogs.ask(
                self, "Save the mission?", "It has changes. Its photos stay in the library either way.", choices
            )
        else:
            then()

    def _write(self, path: Path, then: _Then) -> None:
        if self._is_saving:
            return
        draft, origin, number = self._draft.mission, self._draft.file, self._draft.number

        def finish(file: MissionFile) -> None:
            self._is_saving = False
            self._remember(file.path)
            if number == self._draft.number:
                self._draft.mark_saved(draft, file)
                if then:
                    self.after_settling(then)

        self._is_saving = True
        in_background(self, lambda: save_mission(draft, path, origin), finish, self._refuse)

    def _refuse(self, why: str) -> None:
        self._is_saving = False
        dialogs.tell(self, "The mission is not saved", why)

    def _remember(self, path: Path) -> None:
        if not _is_example(path):
            others = [each for each in preferences.current().recent_missions if each != path]
            preferences.update(recent_missions=[path, *others][:_MAX_RECENT])

    def _offer_missions(self) -> None:
        self._menu.clear()
        self._menu.addAction("Open a file…", self.choose)
        examples = sorted(EXAMPLES.glob("*.toml"))
        for kind, paths in ("", preferences.current().recent_missions), ("Example: ", examples):
            self._menu.addSeparator()
            for path in paths:
                self._menu.addAction(kind + path.stem.replace("&", "&&"), partial(self.open, path))
        self._menu.popup(self.open_button.mapToGlobal(QPoint(0, self.open_button.height())))


def _is_example(path: Path) -> bool:
    return path.resolve().parent == EXAMPLES
