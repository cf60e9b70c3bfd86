"""The window's shell: a bar that always shows Abort, over one of the places."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QFrame, QPushButton, QStackedWidget, QWidget

from groundstation.messages import Action, Command, Message
from groundstation.mission.schema import Mission
from groundstation.ui import dialogs, theme
from groundstation.ui.abort import AbortButton
from groundstation.ui.fly.place import FlyPlace
from groundstation.ui.labels import button, column, row
from groundstation.ui.models_page import ModelsPage
from groundstation.ui.plan.place import PlanPlace
from groundstation.ui.settings import SettingsView


class Window(QWidget):
    commanded = Signal(Command)
    received = Signal(object)
    """Each live message."""
    fly_requested = Signal(Mission, bool, bool)
    mission_opened = Signal(Path)

    def __init__(self) -> None:
        super().__init__()
        theme.apply()
        self.abort, self._stack, self._tabs = AbortButton(), QStackedWidget(), row()
        self.tabs: dict[str, QPushButton] = {}
        self.places: dict[str, QWidget] = {}
        self.fly, self.settings = FlyPlace(), SettingsView()

        self.add_plan(PlanPlace())

        self.add_place("Fly", self.fly)
        # REVIEW: self.add_place("Review", ReviewPlace())

        self.settings.add_page("Models", ModelsPage)

        # VIDEO: self.settings.add_page("Camera", CameraPage)

        self.add_place("Settings", self.settings)

        bar = QFrame()
        bar.setObjectName("bar")
        bar.setLayout(inside := row(self._tabs, None, self.abort))
        inside.setContentsMargins(8, 6, 8, 6)
        self.setLayout(column(bar, self._stack, spacing=0))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setFocus()
        self.resize(1366, 720)
        self.abort.aborted.connect(lambda: self.command(Action.ABORT))
        self.fly.commanded.connect(self.commanded)
        self.received.connect(self.fly.take)
        self.go_to("Fly")

    def add_place(self, name: str, place: QWidget) -> None:
        host = QWidget()
        host.setProperty(dialogs.PLACE, True)
        host.setLayout(inside := column(place))
        inside.setContentsMargins(8, 8, 8, 8)
        self._stack.addWidget(host)
        self.places[name], self.tabs[name] = place, button("place", name, lambda: self.go_to(name))
        self.tabs[name].setCheckable(True)
        self._tabs.addWidget(self.tabs[name])

    def add_plan(self, plan: Any) -> None:
        self.add_place("Plan", plan)
        plan.fly_requested.connect(self.fly_requested)
        self.received.connect(plan.take)
        self.mission_opened.connect(plan.open_mission)

    def go_to(self, name: str) -> None:
        self._stack.setCurrentIndex(list(self.places).index(name))
        for each, tab in self.tabs.items():
            tab.setChecked(each == name)

    def command(self, action: Action) -> None:
        self.commanded.emit(Command(action=action))

    def take(self, message: Message) -> None:
        self.received.emit(message)

    def closeEvent(self, event: QCloseEvent) -> None:
        self.fly.closeEvent(event)
