"""A list of moments: events, findings or notes. Choosing one moves the cursor there."""

from bisect import bisect_right
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTableView

from groundstation.logs.events import Event, Level
from groundstation.logs.report.drawing import clock
from groundstation.ui import theme
from groundstation.ui.labels import plain_tip

Index = QModelIndex | QPersistentModelIndex
ROOT = QModelIndex()
_ROLE = Qt.ItemDataRole


def mark_of(event: Event) -> str:
    """The shape says it too, for glare and for colour blindness."""
    return {"note": "◆", "goal": "●"}.get(event.kind) or {Level.ALERT: "✕", Level.WARNING: "▲"}.get(event.level, "")


def colour_of(event: Event) -> str:
    colours = theme.colours()
    by_level = colours.text, colours.caution, colours.danger
    return {"note": colours.accent, "goal": colours.good}.get(event.kind, by_level[event.level])


class _Events(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.events: list[Event] = []

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.events)

    def columnCount(self, _: Index = ROOT) -> int:
        return 3

    def data(self, index: Index, role: int = _ROLE.DisplayRole) -> Any:
        event = self.events[index.row()]
        if role == _ROLE.DisplayRole:
            return (clock(event.time_s, 1), mark_of(event), " ".join(event.text.split()))[index.column()]
        if role == _ROLE.ForegroundRole:
            return QColor((theme.colours().muted, colour_of(event), theme.colours().text)[index.column()])
        return plain_tip(event.text) if role == _ROLE.ToolTipRole else None


class EventList(QTableView):
    chosen = Signal(float)

    def __init__(self, wraps: bool = False) -> None:
        """Only a short list can afford to wrap."""
        super().__init__()
        self._model = _Events()
        self.setModel(self._model)
        self.setObjectName("rows")
        self.setWordWrap(wraps)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # After a click, the keys still work the replay.
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        across, down = self.horizontalHeader(), self.verticalHeader()
        for header in across, down:
            header.hide()
            header.setMinimumSectionSize(22)
        across.setStretchLastSection(True)
        across.resizeSection(0, 76)
        across.resizeSection(1, 24)
        down.setDefaultSectionSize(24)
        if wraps:
            down.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        for signal in self.clicked, self.activated:
            signal.connect(lambda index: self.chosen.emit(self.events[index.row()].time_s))

    @property
    def events(self) -> list[Event]:
        return self._model.events

    @property
    def current(self) -> Event | None:
        return self.events[index.row()] if (index := self.currentIndex()).isValid() else None

    def show_events(self, events: list[Event]) -> None:
        self._model.beginResetModel()
        self._model.events = events
        self._model.endResetModel()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.scrollTo(self.currentIndex())

    def follow(self, time_s: float) -> None:
        """Marks the last thing that had happened by then, in a list that is in order."""
        row = bisect_right(self.events, time_s, key=lambda event: event.time_s) - 1
        if row < 0:
            self.setCurrentIndex(ROOT)
        elif not (self.current and self.current.time_s == self.events[row].time_s):
            self.setCurrentIndex(self._model.index(row, 0))
