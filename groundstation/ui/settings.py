"""The settings view: a list of pages, each built when it is first opened."""

from collections.abc import Callable

from PySide6.QtWidgets import QButtonGroup, QFormLayout, QListWidget, QScrollArea, QStackedWidget, QWidget

from groundstation.ui import preferences
from groundstation.ui.fly.alerts import Alert, Priority
from groundstation.ui.fly.speech import Speaker
from groundstation.ui.labels import button, column, label, panel, row

_KEYS = {
    "Esc": "Abort, from anywhere in the window",
    "Ctrl+1, 2, 3": "Plan, Fly, Review",
    "M": "Swap the video and the map",
    "B": "Blend the goal over the video",
    "Tab, then hold Space": "Slide to confirm",
    "F11": "Full screen",
}


class SettingsView(QWidget):
    def __init__(self, speaker: Speaker) -> None:
        super().__init__()
        self.titles, self._pages = QListWidget(), QStackedWidget()
        self._makers: list[Callable[[], QWidget]] = []
        self.titles.setObjectName("pages")
        self.titles.currentRowChanged.connect(self._open)
        titles = panel(self.titles)
        titles.setFixedWidth(220)
        self.setLayout(row(titles, panel(self._pages)))
        self.add_page("Display and sound", lambda: _display_page(speaker))
        self.titles.setCurrentRow(0)

    def add_page(self, title: str, make: Callable[[], QWidget]) -> None:
        self._makers.append(make)
        self._pages.addWidget(QScrollArea(widgetResizable=True))
        self.titles.addItem(title)

    def _open(self, index: int) -> None:
        self._pages.setCurrentIndex(index)
        page = self._pages.currentWidget()
        if isinstance(page, QScrollArea) and not page.widget():
            page.setWidget(self._makers[index]())


class _Choice(QWidget):
    def __init__(self, key: str, options: dict[str, object]) -> None:
        super().__init__()
        self._key, self._values, self._group = key, list(options.values()), QButtonGroup(self)
        for index, title in enumerate(options):
            option = button("", title)
            option.setCheckable(True)
            option.setMinimumWidth(130)
            self._group.addButton(option, index)
        self._group.idClicked.connect(lambda index: preferences.update(**{key: self._values[index]}))
        self.setLayout(row(*self._group.buttons(), None))
        preferences.changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        self._group.button(self._values.index(getattr(preferences.current(), self._key))).setChecked(True)


def _display_page(speaker: Speaker) -> QWidget:
    page, trouble = QWidget(), label("problem")
    speaker.failed.connect(trouble.setText)
    test = button("", "Test the voice", lambda: speaker.say(Alert(Priority.NEWS, "Alerts will sound like this")))
    keys = QFormLayout(horizontalSpacing=24)
    for key, meaning in _KEYS.items():
        keys.addRow(label("", key), label("muted", meaning))
    page.setLayout(
        column(
            label("title", "Display and sound"),
            label("caption", "THEME"),
            _Choice("theme", {"Dark": "dark", "Sunlight": "sunlight"}),
            label("caption", "UNITS"),
            _Choice("units", {"Metric": "metric", "Imperial": "imperial"}),
            label("caption", "SPOKEN ALERTS"),
            _Choice("speech", {"On": True, "Off": False}),
            row(test, trouble, None),
            label("caption", "KEYS"),
            keys,
            None,
            spacing=12,
        )
    )
    return page
