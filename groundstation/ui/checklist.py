"""Each check that fails now, with its remedy."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QGridLayout, QPushButton, QScrollArea, QWidget

from groundstation.messages import Action, Check, Command
from groundstation.ui.labels import button, label

_ROW_PX, _MOST_ROWS = 32, 5


class Checklist(QScrollArea):
    commanded = Signal(Command)

    def __init__(self) -> None:
        super().__init__()
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.overrides: dict[str, QPushButton] = {}
        self._shown: tuple[tuple[Check, ...], bool] | None = None

    def show_checks(self, checks: tuple[Check, ...], may_override: bool) -> None:
        if (checks, may_override) == self._shown:
            return
        self._shown, self.overrides = (checks, may_override), {}
        rows = QWidget()
        grid = QGridLayout(rows)
        grid.setContentsMargins(8, 0, 8, 0)
        grid.setVerticalSpacing(0)
        grid.setHorizontalSpacing(18)
        grid.setColumnStretch(1, 1)
        for row, check in enumerate(checks):
            grid.setRowMinimumHeight(row, _ROW_PX)
            grid.addWidget(label("problem", check.words), row, 0)
            grid.addWidget(label("muted", check.remedy), row, 1)
            if check.may_override and may_override:
                self.overrides[check.name] = override = button("small", "Override")
                command = Command(action=Action.OVERRIDE, check=check.name)
                override.clicked.connect(lambda *_, command=command: self.commanded.emit(command))
                grid.addWidget(override, row, 2)
        self.setWidget(rows)
        self.setFixedHeight(_ROW_PX * min(len(checks), _MOST_ROWS))
