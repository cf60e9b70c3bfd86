"""Browses the goal library. Only the thumbnails in view are read."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QSize, Qt, Signal
from PySide6.QtGui import QIcon, QShowEvent
from PySide6.QtWidgets import QAbstractItemView, QLineEdit, QListView, QWidget

from groundstation.mission.library import Entry, Library
from groundstation.ui import dialogs
from groundstation.ui.background import in_background
from groundstation.ui.labels import button, column, label, row
from groundstation.ui.plan.draft import Draft
from groundstation.ui.plan.icons import thumbnail_icon
from groundstation.ui.plan.intake import Intake
from groundstation.ui.plan.sources.chooser import choose_photos
from planner.errors import InputError

_THUMBNAIL = QSize(144, 108)
_CELL = _THUMBNAIL + QSize(16, 38)
_Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole


class _Shelf(QAbstractListModel):
    refused = Signal(str)
    renamed = Signal(Entry)

    def __init__(self, library: Library, parent: QWidget) -> None:
        super().__init__(parent)
        self._library, self._icon = library, lru_cache(200)(_icon)
        self.entries: list[Entry] = []

    def show(self, entries: list[Entry]) -> None:
        self.beginResetModel()
        self.entries = entries
        self.endResetModel()

    def rowCount(self, _: _Index | None = None) -> int:
        return len(self.entries)

    def flags(self, index: _Index) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsEditable

    def data(self, index: _Index, role: int = _Role.DisplayRole) -> Any:
        entry = self.entries[index.row()]
        if role == _Role.DecorationRole:
            return self._icon(self._library.thumbnail(entry))
        if role == _Role.SizeHintRole:
            return _CELL
        return entry.name if role in (_Role.DisplayRole, _Role.EditRole) else None

    def setData(self, index: _Index, name: Any, _: int = _Role.EditRole) -> bool:
        try:
            self.entries[index.row()] = self._library.rename(self.entries[index.row()], name)
        except InputError as error:
            self.refused.emit(str(error))
            return False
        self.renamed.emit(self.entries[index.row()])
        self.dataChanged.emit(index, index)
        return True


def _icon(thumbnail: Path) -> QIcon:
    return thumbnail_icon(thumbnail.read_bytes() if thumbnail.is_file() else b"", _THUMBNAIL)


class LibrarySource(QWidget):
    def __init__(self, draft: Draft, intake: Intake) -> None:
        super().__init__()
        self._draft, self._intake = draft, intake
        self._all: dict[str, Entry] = {}
        self.shelf, self.grid, self._count = _Shelf(intake.library, self), QListView(), label("muted")
        self.search = QLineEdit(placeholderText="Search by name", clearButtonEnabled=True)
        self.grid.setObjectName("goals")
        self.grid.setModel(self.shelf)
        self.grid.setViewMode(QListView.ViewMode.IconMode)
        self.grid.setMovement(QListView.Movement.Static)
        self.grid.setResizeMode(QListView.ResizeMode.Adjust)
        self.grid.setIconSize(_THUMBNAIL)
        self.grid.setUniformItemSizes(True)
        self.grid.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.grid.setEditTriggers(QAbstractItemView.EditTrigger.EditKeyPressed)
        self.use = button("primary", "Add to the mission", self._use)
        self.rename = button("", "Rename", lambda: self.grid.edit(self.grid.selectedIndexes()[0]))
        self.delete = button("danger", "Delete", self._ask_to_delete)
        bring = button("", "Import…", lambda: choose_photos(self, lambda paths: intake.add_files(paths, False)))
        self.setLayout(
            column(self.search, self.grid, row(bring, self.rename, self.delete, self._count, None, self.use))
        )
        self.setFocusProxy(self.search)
        self.search.textChanged.connect(self._filter)
        self.grid.activated.connect(self._use)
        self.grid.selectionModel().selectionChanged.connect(self._show_buttons)
        self.shelf.renamed.connect(lambda entry: self._all.update({entry.sha256: entry}))
        self.shelf.refused.connect(self._complain)
        intake.stored.connect(self._load)
        self._show_buttons()

    def showEvent(self, _: QShowEvent) -> None:
        self._load()

    def _load(self) -> None:
        def take(entries: list[Entry]) -> None:
            self._all = {entry.sha256: entry for entry in entries}
            self._filter()

        if self.isVisible():
            in_background(self, self._intake.library.entries, take, self._complain)

    def _filter(self) -> None:
        words = self.search.text().casefold().split()
        self.shelf.show([each for each in self._all.values() if all(word in each.name.casefold() for word in words)])
        self._count.setText(f"{len(self.shelf.entries):,} of {len(self._all):,}" if self._all else "No photos yet")
        self._show_buttons()

    def _chosen(self) -> list[Entry]:
        return [self.shelf.entries[index.row()] for index in self.grid.selectedIndexes()]

    def _show_buttons(self) -> None:
        count = len(self._chosen())
        self.use.setEnabled(count > 0)
        self.delete.setEnabled(count > 0)
        self.rename.setEnabled(count == 1)

    def _use(self) -> None:
        for entry in self._chosen():
            self._intake.add_entry(entry, shows=True)

    def _ask_to_delete(self) -> None:
        chosen, library = self._chosen(), self._intake.library
        needed = {goal.photo for goal in self._draft.mission.goals}
        if used := [entry.name for entry in chosen if library.goal(entry).photo in needed]:
            self._complain(f"The mission uses {used[0]}. Save the mission first, which gives it a copy.")
            return

        def delete() -> None:
            in_background(self, lambda: list(map(library.remove, chosen)), lambda _: self._load(), self._complain)

        what = chosen[0].name if len(chosen) == 1 else f"{len(chosen)} photos"
        text = f"{what} will be gone from the library for good. Saved missions keep their own copies."
        dialogs.ask(self, "Delete from the library?", text, {"Cancel": None, "Delete": delete})

    def _complain(self, why: str) -> None:
        dialogs.tell(self, "The library is unchanged", why)
