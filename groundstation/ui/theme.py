"""The dark and the sunlight look. A widget gets its style from its role, which is its object name.

Labels: title, heading, caption, muted, value, problem, error, good. Buttons: primary, small, flat, danger, or none.
Frames: panel. Whatever paints itself reads `colours()`, and again when `changed` fires.
"""

from dataclasses import dataclass
from pathlib import Path
from string import Template

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from groundstation.ui import preferences


@dataclass(frozen=True)
class Colours:
    background: str
    panel: str
    raised: str
    line: str
    text: str
    muted: str
    faint: str
    accent: str
    on_accent: str
    good: str
    caution: str
    danger: str
    kill: str
    track: str
    plan: str


DARK = Colours(
    background="#0d1117", panel="#171d26", raised="#28313e", line="#303b4a", text="#eef2f6", muted="#9eabba",
    faint="#5d6a7a", accent="#4db8ff", on_accent="#06121c", good="#4cd787", caution="#ffb938", danger="#ff7369",
    kill="#c98bff", track="#4db8ff", plan="#ffd23f",
)  # fmt: skip
SUNLIGHT = Colours(
    background="#e4e8ed", panel="#ffffff", raised="#d5dce4", line="#8793a1", text="#000000", muted="#333e4b",
    faint="#7b8694", accent="#0050b8", on_accent="#ffffff", good="#00632c", caution="#854400", danger="#b3140a",
    kill="#6a1bb5", track="#0050b8", plan="#c25400",
)  # fmt: skip


class _Theme(QObject):
    changed = Signal()
    applied: Colours | None = None


_theme = _Theme()
changed = _theme.changed


def colours() -> Colours:
    return SUNLIGHT if preferences.current().theme == "sunlight" else DARK


def cost_colour(share: float) -> QColor:
    """For a candidate, from 0 for the best to 1 for the worst. Cyan to magenta reads without red-green vision."""
    return QColor.fromHsvF(0.47 + 0.43 * min(max(share, 0.0), 1.0), 0.85, 1.0)


def apply() -> None:
    """Styles the whole application, and from then on follows the preference."""
    application, now = QApplication.instance(), colours()
    if now is _theme.applied or not isinstance(application, QApplication):
        return
    if _theme.applied is None:
        application.setStyle("Fusion")
        preferences.changed.connect(apply)
    _theme.applied = now
    application.setStyleSheet("")  # From one sheet straight to another, Qt restyles a widget for each ancestor.
    application.setPalette(_palette(now))
    style = Path(__file__).with_name("style.qss")
    application.setStyleSheet(Template(style.read_text("utf-8")).substitute(vars(now), folder=style.parent.as_posix()))
    changed.emit()


def _palette(now: Colours) -> QPalette:
    palette, role = QPalette(QColor(now.raised), QColor(now.background)), QPalette.ColorRole
    for colour, roles in {
        now.text: (role.WindowText, role.Text, role.ButtonText, role.ToolTipText),
        now.accent: (role.Highlight, role.Link, role.Accent),
        now.muted: (role.PlaceholderText,),
    }.items():
        for each in roles:
            palette.setColor(each, QColor(colour))
    palette.setColor(role.Base, QColor(now.panel))
    palette.setColor(role.AlternateBase, QColor(now.background))
    palette.setColor(role.HighlightedText, QColor(now.on_accent))
    for each in role.WindowText, role.Text, role.ButtonText:
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(now.faint))
    return palette
