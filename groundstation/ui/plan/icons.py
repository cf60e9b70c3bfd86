"""Line drawings for the sources of photos, and thumbnails."""

from PySide6.QtCore import QByteArray, QPoint, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QIcon, QImage, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

from groundstation.ui import theme

TOWN = "M2 21h20M4 21V10h6M10 21V3h8v18M18 13h3v8M13 7h2M13 11h2M13 15h2M7 14v3"
FILE = "M3 4h18v16H3zM3 17l5-6 5 6 3-3 5 5M15 8.5a1 1 0 1 0 2 0 1 1 0 1 0-2 0"
PHONE = "M8 2h8a2 2 0 0 1 2 2v16a2 2 0 0 1-2 2H8a2 2 0 0 1-2-2V4a2 2 0 0 1 2-2M11 19h2M12 14V7M9 10l3-3 3 3"
CAMERA = "M2 7h14v11H2zM16 11l6-3v9l-6-3"
FLIGHT = "M3 12a9 9 0 1 0 3-6.7L3 8M3 3v5h5M12 7v5l4 2"
LIBRARY = "M3 3h7v7H3zM14 3h7v7h-7zM3 14h7v7H3zM14 14h7v7h-7z"
_SHARPNESS = 2


def draw_icon(painter: QPainter, outline: str, area: QRectF) -> None:
    style = f'fill="none" stroke="{theme.colours().accent}" stroke-width="1.5" stroke-linecap="round"'
    svg = f'<svg viewBox="0 0 24 24"><path d="{outline}" {style} stroke-linejoin="round"/></svg>'
    QSvgRenderer(QByteArray(svg.encode())).render(painter, area)


def thumbnail_icon(jpeg: bytes, size: QSize) -> QIcon:
    """Of one size whatever the photo's shape, so that the names line up, and untinted when selected."""
    canvas, image = QPixmap(size * _SHARPNESS), QImage.fromData(jpeg)
    canvas.fill(Qt.GlobalColor.transparent)
    if not image.isNull():
        area = QRect(QPoint(), image.size().scaled(canvas.size(), Qt.AspectRatioMode.KeepAspectRatio))
        area.moveCenter(canvas.rect().center())
        with QPainter(canvas) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(area, image)
    icon = QIcon(canvas)
    icon.addPixmap(canvas, QIcon.Mode.Selected)
    return icon
