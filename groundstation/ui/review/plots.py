"""Any recorded value under the timeline: the station's, MAVLink's, and those of PX4's own log."""

from functools import partial

from PySide6.QtCore import QSortFilterProxyModel, QStringListModel, Qt, Signal
from PySide6.QtWidgets import QLineEdit, QListView, QScrollArea, QWidget

from groundstation.logs import series, wire
from groundstation.logs.onboard import Onboard
from groundstation.logs.reader import FlightLog
from groundstation.review.overlay import Overlay
from groundstation.review.reel import Reel
from groundstation.ui import dialogs
from groundstation.ui.labels import button, column, label, plain_tip
from groundstation.ui.review.cursor import Cursor
from groundstation.ui.review.lanes import LANE_PX, Curve, ValueLane

MAVLINK, PX4 = "MAVLink: ", "PX4 log: "
MOST_PLOTS = 12
_POINTS = 200_000
_OWN = {each.label: name for name, each in series.SERIES.items()}


class Plots(QScrollArea):
    height_wanted = Signal(int)

    def __init__(self, cursor: Cursor) -> None:
        super().__init__()
        self.lanes: dict[str, ValueLane] = {}
        self.onboard: Onboard | None = None
        self._cursor, self._column = cursor, column(spacing=0)
        self._other: Overlay | None = None
        self._mavlink_names: list[str] | None = None
        inside = QWidget()
        inside.setLayout(self._column)
        self.setWidget(inside)
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        # Always, so that the plots keep the timeline's width.
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setMinimumHeight(LANE_PX)
        cursor.opened.connect(self._begin)
        self.add(series.SERIES["height"].label)

    def add(self, title: str) -> None:
        if title not in self.lanes:
            if len(self.lanes) >= MOST_PLOTS:
                dialogs.tell(self, "No room for another plot", f"Remove one of the {MOST_PLOTS} first.")
                return
            self.lanes[title] = lane = ValueLane(self._cursor, title, _unit(title))
            keys = "Blue is the value, yellow or orange its setpoint, and violet the flight compared." * (title in _OWN)
            lane.setToolTip(plain_tip(f"{title}. {keys}"))
            remove = button("cross", "\N{MULTIPLICATION SIGN}", partial(self.remove, title), "Remove this plot")
            remove.setAccessibleName(f"Remove {title}")
            lane.setLayout(column(None, remove, None))
            self._column.insertWidget(0, lane)
            self._load(title)
            self.height_wanted.emit(max(self.height(), LANE_PX * len(self.lanes)))
        self.verticalScrollBar().setValue(0)

    def remove(self, title: str) -> None:
        lane = self.lanes.pop(title)
        lane.hide()
        lane.deleteLater()
        self.height_wanted.emit(min(self.height(), LANE_PX * len(self.lanes)))

    def compare_with(self, other: Overlay | None) -> None:
        self._other = other
        for title in self.lanes.keys() & _OWN.keys():
            self._load(title)

    def choose(self, search: str = "") -> "Picker":
        picker = Picker(self._titles(), search)
        choices: dialogs.Choices = {"Plot": lambda: self.add(picker.title) if picker.title else None, "Cancel": None}
        sheet = dialogs.Sheet(self, "Plot a value", picker, choices)
        picker.search.returnPressed.connect(sheet.buttons["Plot"].click)
        picker.list.activated.connect(sheet.buttons["Plot"].click)
        picker.search.setFocus()

        def take(names: list[str]) -> None:
            self._mavlink_names = names
            for each in self.window().findChildren(Picker):
                each.offer(self._titles())

        if self._mavlink_names is None:
            self._cursor.read(lambda reel: wire.names(reel.log), take)
        return picker

    def _titles(self) -> list[str]:
        onboard = self.onboard.names if self.onboard else []
        return [*_OWN, *(PX4 + name for name in onboard), *(MAVLINK + name for name in self._mavlink_names or [])]

    def _begin(self) -> None:
        """The station's own values stay plotted from one flight to the next."""
        self.onboard = self._other = self._mavlink_names = None
        for title, lane in list(self.lanes.items()):
            lane.show_curves([], "Reading…")
            self._load(title) if title in _OWN else self.remove(title)

    def _load(self, title: str) -> None:
        lane, onboard, other = self.lanes[title], self.onboard, self._other

        def show(curves: list[Curve], notice: str = "") -> None:
            if lane is self.lanes.get(title) and (other is self._other or title not in _OWN):
                lane.show_curves(curves, notice)

        self._cursor.read(lambda reel: _curves(reel, title, onboard, other), show, partial(show, []))


class Picker(QWidget):
    def __init__(self, titles: list[str], search: str) -> None:
        super().__init__()
        self.search, self.list = QLineEdit(search, placeholderText="Search, such as battery"), QListView()
        self._all, self._found = QStringListModel(self), QSortFilterProxyModel(self)
        self._found.setSourceModel(self._all)
        self._found.setFilterCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.list.setModel(self._found)
        self.list.setUniformItemSizes(True)
        self.list.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.list.setMinimumSize(560, 300)
        hint = label("muted", "A MAVLink value is read from the whole log, which takes a while in a long flight.")
        self.setLayout(column(self.search, self.list, hint))
        self.search.textChanged.connect(self._filter)
        self.offer(titles)

    @property
    def title(self) -> str:
        return self.list.currentIndex().data() or ""

    def offer(self, titles: list[str]) -> None:
        chosen = self.title
        self._all.setStringList(titles)
        self._filter()
        if chosen in titles:
            self.list.setCurrentIndex(self._found.mapFromSource(self._all.index(titles.index(chosen))))

    def _filter(self) -> None:
        self._found.setFilterFixedString(self.search.text().lstrip())
        self.list.setCurrentIndex(self._found.index(0, 0))


def _unit(title: str) -> str:
    return series.SERIES[_OWN[title]].unit if title in _OWN else ""


def _curves(reel: Reel, title: str, onboard: Onboard | None, other: Overlay | None) -> list[Curve]:
    if title.startswith(MAVLINK):
        return [Curve.of(*series.thinned(*wire.read(reel.log, title.removeprefix(MAVLINK)), _POINTS), "track")]
    if onboard and title.startswith(PX4):
        return [Curve.of(*series.thinned(*onboard.series(title.removeprefix(PX4)), _POINTS), "track")]
    name = _OWN[title]
    curves = [Curve.of(*series.read(reel.log, name, _POINTS), "track")]
    if (setpoint := f"{name}_setpoint") in series.SERIES:
        curves.append(Curve.of(*series.read(reel.log, setpoint, _POINTS), "plan"))
    if other:
        with FlightLog(other.path) as log:
            times_s, values = series.read(log, name, _POINTS)
        curves.append(Curve.of(times_s + other.later_s, values, "kill"))
    return curves
