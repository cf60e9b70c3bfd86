"""The window's colours."""

BACKGROUND, PANEL, TEXT, MUTED = "#12161c", "#1c222b", "#eef2f6", "#9aa7b6"
TRACK, PLAN, GOOD, CAUTION, DANGER = "#4db8ff", "#ffd23f", "#2f9e5b", "#e8a317", "#d92d20"
SUCCESS, KILL = "#4cd787", "#c98bff"

STYLE_SHEET = f"""
QWidget {{ background: {BACKGROUND}; color: {TEXT}; font-size: 14px; }}
QFrame#panel {{ background: {PANEL}; border-radius: 8px; }}
QFrame#panel QLabel {{ background: transparent; }}
QLabel#caption {{ color: {MUTED}; font-size: 12px; }}
QLabel#value {{ font-size: 19px; font-weight: 600; }}
QLabel#headline {{ font-size: 25px; font-weight: 700; }}
QLabel#problem {{ color: {CAUTION}; }}
QLabel#remedy {{ color: {MUTED}; }}
QLineEdit {{ border: none; font-size: 12px; }}
QScrollBar {{ width: 8px; }}
QScrollBar::handle {{ background: {MUTED}; border-radius: 4px; }}
QScrollBar::add-line, QScrollBar::sub-line {{ height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
QPushButton {{ background: #394554; border: 2px solid transparent; border-radius: 8px; min-height: 52px;
    padding: 0 34px; font-size: 18px; font-weight: 600; }}
QPushButton:focus {{ border-color: {TEXT}; }}
QPushButton#small {{ min-height: 24px; padding: 0 12px; font-size: 13px; border-radius: 5px; }}
QPushButton#small:checked {{ border-color: {TRACK}; }}
QPushButton#kill {{ background: {PANEL}; color: {KILL}; border: 2px dashed {KILL}; padding: 0; font-size: 12px;
    min-width: 116px; min-height: 68px; }}
QPushButton#kill:pressed {{ background: {KILL}; color: {BACKGROUND}; }}
QPushButton#start, QPushButton#resume {{ background: {GOOD}; min-width: 84px; }}
QPushButton#abort {{ background: {DANGER}; min-width: 220px; font-size: 21px; }}
QPushButton#start:disabled, QPushButton#kill:disabled, QPushButton:disabled {{ background: {PANEL}; color: #5b6775;
    border-color: transparent; }}
"""
