"""The window's colours."""

BACKGROUND, PANEL, TEXT, MUTED = "#12161c", "#1c222b", "#eef2f6", "#9aa7b6"
TRACK, PLAN, GOOD, CAUTION, DANGER = "#4db8ff", "#ffd23f", "#2f9e5b", "#e8a317", "#d92d20"

STYLE_SHEET = f"""
QWidget {{ background: {BACKGROUND}; color: {TEXT}; font-size: 14px; }}
QFrame#panel {{ background: {PANEL}; border-radius: 8px; }}
QFrame#panel QLabel {{ background: transparent; }}
QLabel#caption {{ color: {MUTED}; font-size: 12px; }}
QLabel#value {{ font-size: 19px; font-weight: 600; }}
QLabel#headline {{ font-size: 25px; font-weight: 700; }}
QLabel#problems {{ color: {CAUTION}; }}
QPushButton {{ background: #394554; border: 2px solid transparent; border-radius: 8px; min-height: 52px;
    padding: 0 34px; font-size: 18px; font-weight: 600; }}
QPushButton:focus {{ border-color: {TEXT}; }}
QPushButton#start {{ background: {GOOD}; }}
QPushButton#abort {{ background: {DANGER}; min-width: 220px; font-size: 21px; }}
QPushButton#start:disabled, QPushButton:disabled {{ background: {PANEL}; color: #5b6775; }}
"""
