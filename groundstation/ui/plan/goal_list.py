"""The mission's goals, in flying order."""

from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QKeySequence, QShortcut
from PySide6.QtWidgets import QListWidget, QWidget

from groundstation.mission.schema import MAX_GOALS, Goal
from groundstation.ui import theme
from groundstation.ui.labels import button, column, label, row
from groundstation.ui.plan.draft import Draft
from groundstation.ui.plan.icons import thumbnail_icon
from groundstation.ui.plan.readings import Reading, Readings

_THUMBNAIL = QSize(88, 66)


class GoalList(QWidget):
    selected = Signal(int)
    """-1 asks for another goal."""

    def __init__(self, draft: Draft, readings: Readings) -> None:
        super().__init__()
        self._draft, self._readings = draft, readings
        self._icons: dict[bytes, QIcon] = {}
        self.rows = QListWidget()
        self.rows.setIconSize(_THUMBNAIL)
        self.rows.setObjectName("goals")
        self.rows.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.rows.setAccessibleName("Goals")
        self._empty = label("muted", "None yet. The aircraft flies to where each photo was taken, in turn.", wraps=True)
        self.add = button("", "+  Add a goal", lambda: self.select(-1))
        self.earlier = button("small", "Earlier", lambda: self._move(-1))
        self.later = button("small", "Later", lambda: self._move(1))
        self.remove = button("small", "Remove", self._remove, "The photo stays in the library or its folder")
        order = row(self.earlier, self.later, self.remove, spacing=4)
        self.setLayout(column(label("heading", "Goals"), self._empty, self.rows, order, self.add))
        QShortcut(QKeySequence.StandardKey.Delete, self.rows, self._remove, context=Qt.ShortcutContext.WidgetShortcut)
        self.rows.itemSelectionChanged.connect(lambda: self.select(self.index))
        for signal in draft.changed, readings.changed, theme.changed:
            signal.connect(self._show)
        self._show()

    @property
    def index(self) -> int:
        return next((each.row() for each in self.rows.selectedIndexes()), -1)

    def select(self, index: int) -> None:
        with QSignalBlocker(self.rows):
            self.rows.setCurrentRow(index)
        self._show_buttons()
        self.selected.emit(index)

    def _move(self, by: int) -> None:
        goals, index = list(self._draft.mission.goals), self.index
        goals.insert(index + by, goals.pop(index))
        self._draft.edit_goals(goals)
        self.select(index + by)

    def _remove(self) -> None:
        self._draft.edit_goals([goal for index, goal in enumerate(self._draft.mission.goals) if index != self.index])

    def _show(self) -> None:
        goals, index, icons = self._draft.mission.goals, self.index, {}
        with QSignalBlocker(self.rows):
            while self.rows.count() > len(goals):
                self.rows.takeItem(self.rows.count() - 1)
            self.rows.addItems([""] * (len(goals) - self.rows.count()))
        for number, goal in enumerate(goals):
            reading, item = self._readings.of(goal), self.rows.item(number)
            jpeg = reading.thumbnail if reading else b""
            icons[jpeg] = self._icons.get(jpeg) or thumbnail_icon(jpeg, _THUMBNAIL)
            state, colour = _state(goal, reading)
            item.setText(f"{number + 1}  {goal.name or goal.photo.name}" + (state and f"\n{state}"))
            item.setIcon(icons[jpeg])
            item.setForeground(QColor(colour))
        self._icons = icons
        self._empty.setVisible(not goals)
        if index >= len(goals):
            self.select(len(goals) - 1)
        self._show_buttons()

    def _show_buttons(self) -> None:
        index, count = self.index, self.rows.count()
        self.earlier.setEnabled(index > 0)
        self.later.setEnabled(0 <= index < count - 1)
        self.remove.setEnabled(index >= 0)
        self.add.setEnabled(count < MAX_GOALS)


def _state(goal: Goal, reading: Reading | None) -> tuple[str, str]:
    colours = theme.colours()
    if reading and reading.refusal:
        return "Cannot be used", colours.danger
    if reading and reading.warnings:
        return "Check this photo", colours.caution
    return f"Wait {goal.hold_s:g} s" if goal.hold_s else "", colours.text
