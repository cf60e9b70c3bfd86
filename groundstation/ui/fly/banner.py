"""Shows alerts: the most urgent over the large picture, and all of them in a list."""

import time

from PySide6.QtWidgets import QFrame, QListWidget, QListWidgetItem, QWidget

from groundstation.ui.fly.alerts import Alert, Priority
from groundstation.ui.labels import column, label, row, set_tone

_MOST_LISTED = 200
_MARKS = {Priority.NEWS: "", Priority.CAUTION: "▲ ", Priority.WARNING: "▲ ", Priority.CRITICAL: "✕ "}


class Banner(QFrame):
    """It floats, so that nothing moves under the pilot's hand when it comes."""

    def __init__(self, over: QWidget) -> None:
        super().__init__(over)
        self._over = over
        self.setObjectName("banner")
        self.words, self.remedy, self.more = label("heading", wraps=True), label("", wraps=True), label("")
        layout = row(self.more)
        layout.insertLayout(0, column(self.words, self.remedy, spacing=0), 1)
        layout.setContentsMargins(14, 7, 14, 7)
        self.setLayout(layout)
        self.hide()

    def show_alerts(self, alerts: list[Alert]) -> None:
        self.setVisible(bool(alerts))
        if alerts:
            self.words.setText(alerts[0].words)
            self.remedy.setText(alerts[0].remedy)
            self.remedy.setVisible(bool(alerts[0].remedy))
            self.more.setText(f"+{len(alerts) - 1} more" * (len(alerts) > 1))
            for each in self, self.words, self.remedy, self.more:
                set_tone(each, alerts[0].priority.name.lower())
            width = self._over.width()
            self.setGeometry(0, 0, width, min(self.heightForWidth(width), self._over.height() // 3))


class AlertList(QListWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setWordWrap(True)
        self.setSpacing(2)

    def add(self, alert: Alert) -> None:
        words = ". ".join(filter(None, (alert.words, alert.remedy)))
        item = QListWidgetItem(f"{time.strftime('%H:%M:%S')}   {_MARKS[alert.priority]}{words}")
        self.insertItem(0, item)
        self.takeItem(_MOST_LISTED)
