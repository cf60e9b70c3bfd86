"""Labels and panels. Every label is plain text, since names and messages come from files and from the aircraft."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QLabel, QPushButton, QVBoxLayout, QWidget


def label(role: str, text: str = "", wraps: bool = False) -> QLabel:
    widget = QLabel(text)
    widget.setObjectName(role)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setWordWrap(wraps)
    return widget


def button(role: str, text: str) -> QPushButton:
    widget = QPushButton(text)
    widget.setObjectName(role)
    # Tab reaches a button but a click does not focus it, so a stray Space cannot start a flight.
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return widget


def panel(*widgets: QWidget) -> QFrame:
    frame = QFrame()
    frame.setObjectName("panel")
    layout = QVBoxLayout(frame)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(widget)
    return frame
