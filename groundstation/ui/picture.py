"""Shows a picture whole, as large as it fits."""

import io
from functools import lru_cache

from PySide6.QtCore import QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from groundstation.ui import theme


def fitted(image: QImage, room: QRectF) -> QRectF:
    frame = QRectF(room.topLeft(), QSizeF(image.size()).scaled(room.size(), Qt.AspectRatioMode.KeepAspectRatio))
    frame.moveCenter(room.center())
    return frame


@lru_cache(maxsize=8)
def kept_photo(jpeg: bytes, grey: bool = False) -> QImage:
    """For a goal, which a replay shows anew at every seek."""
    if not grey:
        return QImage.fromData(jpeg)
    return kept_photo(jpeg).convertToFormat(QImage.Format.Format_Grayscale8).convertToFormat(QImage.Format.Format_RGB32)


class Picture(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.notice = ""
        self._image: QImage | bytes = QImage()
        self.setMinimumSize(120, 80)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    @property
    def image(self) -> QImage:
        """Decoded when first needed, so that a frame that is never painted costs nothing."""
        if isinstance(self._image, bytes):
            self._image = QImage.fromData(self._image)
        return self._image

    @image.setter
    def image(self, image: QImage) -> None:
        self._image = image
        self.update()

    def show_encoded(self, jpeg_or_png: bytes) -> None:
        self._image = jpeg_or_png
        self.update()

    def show_qr_code(self, text: str) -> None:
        import segno

        segno.make(text, error="l").save(png := io.BytesIO(), kind="png", scale=12)
        self.show_encoded(png.getvalue())

    def set_notice(self, notice: str) -> None:
        """Words over a grey, dimmed picture, so that a frozen one looks frozen."""
        if notice != self.notice:
            self.notice = notice
            self.update()

    def paintEvent(self, _: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self.paint_under(painter)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            image, colour = self.image, theme.colours().muted
            frame = fitted(image, QRectF(self.rect()))
            if not image.isNull() and self.notice:
                painter.drawImage(frame, image.convertToFormat(QImage.Format.Format_Grayscale8))
                painter.fillRect(frame, QColor(10, 12, 16, 170))
                colour = theme.DARK.caution
            elif not image.isNull():
                painter.drawImage(frame, image)
                painter.setClipRect(frame.toRect())
                self.paint_over(painter, frame)
            if self.notice:
                font = painter.font()
                font.setPixelSize(22 if self.width() > 400 else 13)
                painter.setFont(font)
                painter.setPen(QColor(colour))
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self.notice)

    def paint_under(self, painter: QPainter) -> None:
        """For a subclass that fills its own background."""

    def paint_over(self, painter: QPainter, frame: QRectF) -> None:
        """For a subclass that draws into the picture, which lies in `frame`."""
