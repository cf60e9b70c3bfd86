"""The logbook: every flight of this laptop, with search, filters and totals."""

from datetime import date, timedelta
from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QHeaderView, QLineEdit, QTableView, QWidget

from groundstation.logs import logbook
from groundstation.logs.summary import Ending
from groundstation.ui import dialogs, preferences, units
from groundstation.ui.background import in_background
from groundstation.ui.labels import ShortLabel, button, column, label, panel, row
from groundstation.ui.review.flights import COLUMNS, THUMBNAIL, Flights

_OUTCOMES = {
    "Any outcome": None,
    **{each.words: each for each in Ending if each not in (Ending.NEVER_ARMED, Ending.UNDER_WAY)},
}
_DAYS = {"Any date": None, "Today": 1, "Last 7 days": 7, "Last 30 days": 30, "Last year": 365}
_AIRCRAFT = {"Any aircraft": None, "Real": False, "Simulated": True}
_MOST_TOLD = 8
_LOOK_AGAIN_MS = 10_000


class Book(QWidget):
    chosen = Signal(Path)
    _progressed = Signal(int, int)

    def __init__(self) -> None:
        super().__init__()
        self.flights, self.table = Flights(), QTableView()
        self._book: logbook.Logbook | None = None
        self._is_reading, self._look_again = False, QTimer(self, singleShot=True, interval=_LOOK_AGAIN_MS)
        self._look_again.timeout.connect(lambda: self.reload() if self.isVisible() else None)
        self.search = QLineEdit(placeholderText="Search names, causes, dates and notes", clearButtonEnabled=True)
        self.outcome, self.period, self.aircraft = QComboBox(), QComboBox(), QComboBox()
        for choice, titles in (self.outcome, _OUTCOMES), (self.period, _DAYS), (self.aircraft, _AIRCRAFT):
            choice.addItems(list(titles))
            choice.setAccessibleName(choice.currentText().split()[-1].title())
            choice.currentIndexChanged.connect(self._filter)
        self.totals, self.notice, self.activity = ShortLabel(""), label("muted", wraps=True), label("muted")
        self.unreadable = button("flat", "", self._tell_unreadable)
        self._lay_out()
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(lambda: self._open(0))
        for signal in self.table.clicked, self.table.activated:
            signal.connect(lambda index: self._open(index.row()))
        self._progressed.connect(self._show_progress)
        preferences.changed.connect(self._show_totals)
        self._filter()

    def showEvent(self, _: QShowEvent) -> None:
        self.reload()

    def reload(self) -> None:
        def read() -> logbook.Logbook:
            book = logbook.read_logbook(report=self._progressed.emit)
            now = [
                each.model_copy(update={"summary": logbook.as_of_now(each.path, each.summary)}) for each in book.entries
            ]
            return logbook.Logbook(now, book.unreadable)

        def take(book: logbook.Logbook) -> None:
            self._is_reading = False
            self.activity.clear()
            if any(each.summary.outcome is Ending.UNDER_WAY for each in book.entries):
                self._look_again.start()
            if book != self._book:
                self._book = book
                self._filter()

        if not self._is_reading:
            self._is_reading = True
            in_background(self, read, take, lambda why: take(logbook.Logbook([], [why])))

    def _show_progress(self, done: int, total: int) -> None:
        self.activity.setText(f"Reading logs: {done + 1} of {total}")

    def _open(self, row_number: int) -> None:
        if row_number < len(self.flights.entries):
            self.chosen.emit(self.flights.entries[row_number].path)

    def _filter(self) -> None:
        book, outcome, days = self._book, _OUTCOMES[self.outcome.currentText()], _DAYS[self.period.currentText()]
        found = logbook.search(
            book.entries if book else [],
            self.search.text(),
            [outcome] if outcome else [],
            since=date.today() - timedelta(days - 1) if days else date.min,
            simulated=_AIRCRAFT[self.aircraft.currentText()],
        )
        self.flights.show_entries(found)
        self._show_totals()
        if not book:
            self.notice.setText("Reading the logbook…")
        elif book.entries:
            self.notice.setText("No flight matches.")
        else:
            self.notice.setText("No flights yet.\nEvery flight is recorded and listed here, rehearsals too.")
        self.notice.setHidden(bool(found))
        self.table.setVisible(bool(found))
        count = len(book.unreadable) if book else 0
        self.unreadable.setText(f"▲ {count} file{'s' * (count > 1)} cannot be read")
        self.unreadable.setVisible(bool(count))

    def _show_totals(self) -> None:
        totals = logbook.totals(self.flights.entries)
        hours, minutes = divmod(round(totals.duration_s / 60), 60)
        armed = f"{hours} h {minutes} min" if hours else units.duration(totals.duration_s)
        outcomes = ", ".join(f"{count} {each.words.lower()}" for each, count in totals.outcomes.most_common())
        flights = f"{totals.flights} flight{'s' * (totals.flights != 1)}"
        words = f"{flights} · {armed} armed · {units.length(totals.flown_m)} flown · {outcomes}"
        self.totals.show_text(words if totals.flights else "")

    def _tell_unreadable(self) -> None:
        reasons = self._book.unreadable if self._book else []
        more = [f"And {len(reasons) - _MOST_TOLD} more."] * (len(reasons) > _MOST_TOLD)
        dialogs.tell(self, "Not in the logbook", "\n".join(reasons[:_MOST_TOLD] + more))

    def _lay_out(self) -> None:
        table, header = self.table, self.table.horizontalHeader()
        table.setModel(self.flights)
        table.setObjectName("rows")
        table.setShowGrid(False)
        table.setTabKeyNavigation(False)
        table.setIconSize(THUMBNAIL)
        table.setSelectionBehavior(table.SelectionBehavior.SelectRows)
        table.setSelectionMode(table.SelectionMode.SingleSelection)
        table.setVerticalScrollMode(table.ScrollMode.ScrollPerPixel)
        table.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(THUMBNAIL.height() + 8)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setHighlightSections(False)
        header.setSortIndicator(list(COLUMNS).index("Date"), Qt.SortOrder.DescendingOrder)
        table.setSortingEnabled(True)
        header.setSortIndicatorShown(False)  # It would stand beside the next column's title.
        for index, (width, _, _) in enumerate(COLUMNS.values()):
            if width:
                header.resizeSection(index, width)
            else:
                header.setSectionResizeMode(index, QHeaderView.ResizeMode.Stretch)
        other = button(
            "", "Open a log…", lambda: dialogs.choose_file(self, "Open a log", dialogs.LOGS, self.chosen.emit)
        )
        filters = row(
            label("title", "Logbook"), self.search, self.outcome, self.period, self.aircraft, other, spacing=10
        )
        footer = row(self.activity, self.unreadable)
        footer.insertWidget(0, self.totals, 1)
        self.notice.setAlignment(Qt.AlignmentFlag.AlignCenter)
        body = column(filters, spacing=10)
        for each in table, self.notice:
            body.addWidget(each, 1)
        body.addLayout(footer)
        self.setLayout(column(panel(body, margin=14)))
