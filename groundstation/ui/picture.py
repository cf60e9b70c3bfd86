"""Shows a picture whole, as large as it fits."""

from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from groundstation.ui import theme


class Picture(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()
        self.notice = ""
        self.setMinimumSize(160, 110)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_encoded(self, jpeg_or_png: bytes) -> None:
        self.image = QImage.fromData(jpeg_or_png)
        self.update()

    def set_notice(self, notice: str) -> None:
        """Words over a dimmed picture, so that a frozen one looks frozen."""
        if notice != self.notice:
            self.notice = notice
            self.update()

    def paintEvent(self, _: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if not self.image.isNull():
                frame = QRect(QPoint(), self.image.size().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio))
                frame.moveCenter(self.rect().center())
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.drawImage(frame, self.image)
            if self.notice:
                painter.fillRect(self.rect(), QColor(10, 12, 16, 190))
                font = painter.font()
                font.setPixelSize(24)
                painter.setFont(font)
                painter.setPen(QColor(theme.colours().caution))
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, self.notice)
