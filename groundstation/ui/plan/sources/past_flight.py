"""Picks a goal from the pictures of a past flight: those that the planner saw, and those taken at its goals."""

from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QComboBox, QSlider, QWidget

from groundstation.logs.places import logbook_folder
from groundstation.logs.reader import FlightLog
from groundstation.messages import PlanRequest, Snapshot
from groundstation.ui import dialogs, units
from groundstation.ui.background import in_background
from groundstation.ui.labels import button, column, label, row
from groundstation.ui.picture import Picture
from groundstation.ui.plan.intake import Intake

_Still = tuple[float, bool, int]
"""Its time, whether it is a snapshot, and its number among those of its kind."""


class PastFlightSource(QWidget):
    def __init__(self, intake: Intake) -> None:
        super().__init__()
        self._intake, self._jpeg, self._time_s = intake, b"", 0.0
        self._log: FlightLog | None = None
        self._stills: list[_Still] = []
        self._is_reading = False
        self.logs, self.picture, self.slider = QComboBox(), Picture(), QSlider(Qt.Orientation.Horizontal)
        self._caption, self._problem = label("muted"), label("problem", wraps=True)
        self._caption.setMinimumWidth(210)
        self.logs.setAccessibleName("Flight")
        self.slider.setAccessibleName("Time in the flight")
        self.use = button("primary", "Use this picture", self._use)
        self.next_snapshot = button("", "Next goal's photo", self._to_next_snapshot, "Taken at full size, on arrival")
        other = button("", "Other log…", lambda: dialogs.choose_file(self, "Open a log", dialogs.LOGS, self.open_log))
        self.logs.setMinimumWidth(320)
        self.setLayout(
            column(
                row(self.logs, other, None),
                self.picture,
                self._problem,
                row(self.slider, self._caption, self.next_snapshot, self.use),
            )
        )
        self.setFocusProxy(self.slider)
        self.logs.currentIndexChanged.connect(self._open_chosen)
        self.slider.valueChanged.connect(self._show_still)

    def showEvent(self, event: QShowEvent) -> None:
        if event.spontaneous():
            return
        with QSignalBlocker(self.logs):
            self.logs.clear()
            for path in sorted(logbook_folder().glob("*.mcap"), reverse=True):
                self.logs.addItem(path.stem, str(path))
        self._open_chosen()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self._forget("")

    def open_log(self, path: Path) -> None:
        with QSignalBlocker(self.logs):
            self.logs.insertItem(0, path.stem, str(path))
            self.logs.setCurrentIndex(0)
        self._open_chosen()

    def _open_chosen(self) -> None:
        path = self.logs.currentData()
        self._forget("Opening…" if path else "No flights yet")

        def take(opened: tuple[FlightLog, list[_Still]]) -> None:
            if path != self.logs.currentData() or self._log or not self.isVisible():
                opened[0].close()
                return
            self._log, self._stills = opened
            self.picture.set_notice("" if self._stills else "The planner saw nothing in this flight")
            self.next_snapshot.setEnabled(any(is_snapshot for _, is_snapshot, _ in self._stills))
            self.slider.setRange(0, max(0, len(self._stills) - 1))
            self._show_still()

        if path:
            in_background(self, lambda: _open(Path(path)), take, lambda why: self._forget("Not opened", why))

    def _forget(self, notice: str, problem: str = "") -> None:
        if self._log:
            self._log.close()
        self._log, self._stills, self._jpeg = None, [], b""
        self.slider.setRange(0, 0)
        self.picture.show_encoded(b"")
        self.picture.set_notice(notice)
        self._caption.clear()
        self._problem.setText(problem)
        self._problem.setVisible(bool(problem))
        self.use.setEnabled(False)
        self.next_snapshot.setEnabled(False)

    def _show_still(self) -> None:
        log, wanted = self._log, self.slider.value()
        if not (log and self._stills) or self._is_reading:
            return
        time_s, is_snapshot, number = self._stills[wanted]

        def read() -> bytes:
            message = log.stream(Snapshot)[number] if is_snapshot else log.stream(PlanRequest)[number]
            return message.jpeg if message else b""

        def take(jpeg: bytes) -> None:
            self._is_reading = False
            if log is self._log:
                self._jpeg, self._time_s = jpeg, time_s
                self.picture.show_encoded(jpeg)
                self.picture.set_notice("" if jpeg else "This picture is damaged")
                self.use.setEnabled(bool(jpeg))
                kind = "a goal's photo" if is_snapshot else f"picture {wanted + 1} of {len(self._stills)}"
                self._caption.setText(f"{units.duration(time_s)}, {kind}")
            if (log, wanted) != (self._log, self.slider.value()):
                self._show_still()

        self._is_reading = True
        in_background(self, read, take, lambda _: take(b""))

    def _to_next_snapshot(self) -> None:
        snapshots = [index for index, (_, is_snapshot, _) in enumerate(self._stills) if is_snapshot]
        self.slider.setValue(next((index for index in snapshots if index > self.slider.value()), snapshots[0]))

    def _use(self) -> None:
        if self._log:
            name = f"Flight {self._log.date_at(self._time_s).astimezone():%H:%M:%S, %d %b}"
            self._intake.add_frame(self._jpeg, name, self._log.mission)


def _open(path: Path) -> tuple[FlightLog, list[_Still]]:
    log = FlightLog(path)
    stills = [
        (time_s, kind is Snapshot, number)
        for kind in (PlanRequest, Snapshot)
        for number, time_s in enumerate(log.stream(kind).columns("time_s")[0].tolist())
    ]
    return log, sorted(stills)
