"""A photo with a frame to drag. What the planner will not get is dimmed."""

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPainterPath, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QSizePolicy, QWidget

from groundstation.mission.framing import frame, is_centred
from groundstation.mission.schema import MIN_CROP_SHARE, Crop
from groundstation.ui import theme

WHOLE: Crop = (0.0, 0.0, 1.0, 1.0)
_GRIP_PX = 14
_KEY_STEP = 0.02
_Grip = tuple[int, int]
"""Across and down: -1 is the near edge, 1 the far one, and 0 neither. With neither, the whole frame moves."""
_KEYS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, -1), Qt.Key.Key_Down: (0, 1),
}  # fmt: skip


def dragged(crop: Crop, grip: _Grip, by: tuple[float, float], stays_centred: bool) -> Crop:
    spans = []
    for low, high, side, shift in zip(crop[:2], crop[2:], grip, by, strict=True):
        if stays_centred:
            half = min(max((high - low) / 2 + side * shift, MIN_CROP_SHARE / 2), 0.5)
            low, high = 0.5 - half, 0.5 + half
        elif grip == (0, 0):
            shift = min(max(shift, -low), 1 - high)
            low, high = low + shift, high + shift
        elif side < 0:
            low = min(max(low + shift, 0), high - MIN_CROP_SHARE)
        elif side > 0:
            high = max(min(high + shift, 1), low + MIN_CROP_SHARE)
        low = round(low, 3) + 0.0
        spans.append((low, round(max(high, low + MIN_CROP_SHARE), 3)))
    (left, right), (top, bottom) = spans
    return left, top, right, bottom


class CropView(QWidget):
    cropped = Signal(object)
    """A Crop, or None for the whole photo."""

    def __init__(self) -> None:
        super().__init__()
        self.image, self.crop = QImage(), WHOLE
        self._fov_deg: float | None = None
        self._drag: tuple[_Grip, QPointF, Crop] | None = None
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Crop. Arrows move it, and with Shift resize it")
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(240, 180)

    def show_crop(self, crop: Crop | None, horizontal_fov_deg: float | None) -> None:
        self._fov_deg = horizontal_fov_deg
        if not self._drag:
            self.crop = crop or WHOLE
        self.update()

    def at(self, right: float, down: float) -> QPointF:
        photo = self._photo_rect()
        return photo.topLeft() + QPointF(right * photo.width(), down * photo.height())

    def paintEvent(self, _: QPaintEvent) -> None:
        if self.image.isNull():
            return
        with QPainter(self) as painter:
            painter.setRenderHints(QPainter.RenderHint.SmoothPixmapTransform | QPainter.RenderHint.Antialiasing)
            painter.drawImage(self._photo_rect(), self.image)
            dimmed = QPainterPath()
            dimmed.addRect(self._photo_rect())
            if self._fov_deg or is_centred(self.crop):
                kept = frame(self.crop, (self.image.width(), self.image.height()), self._fov_deg).outline
                dimmed.addPolygon(QPolygonF([self.at(*corner) for corner in kept]))
            painter.fillPath(dimmed, QColor(0, 0, 0, 165))
            box, accent = self._box(), QColor(theme.colours().accent)
            painter.setPen(QPen(accent, 3 if self.hasFocus() else 2))
            painter.drawRect(box)
            painter.setBrush(QColor("white"))
            for x in box.left(), box.center().x(), box.right():
                for y in box.top(), box.center().y(), box.bottom():
                    if QPointF(x, y) != box.center():
                        painter.drawEllipse(QPointF(x, y), 6, 6)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() is Qt.MouseButton.LeftButton and (grip := self._grip_at(event.position())):
            self._drag = grip, event.position(), self.crop

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self._drag:
            self.setCursor(self._cursor_for(self._grip_at(event.position())))
            return
        (grip, start, crop), photo = self._drag, self._photo_rect()
        moved = event.position() - start
        self.crop = dragged(crop, grip, (moved.x() / photo.width(), moved.y() / photo.height()), not self._fov_deg)
        self.update()

    def mouseReleaseEvent(self, _: QMouseEvent) -> None:
        if self._drag:
            self._drag = None
            self._report()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not (way := _KEYS.get(event.key())):
            super().keyPressEvent(event)
            return
        resizes = event.modifiers() & Qt.KeyboardModifier.ShiftModifier or not self._fov_deg
        by = way[0] * _KEY_STEP, way[1] * _KEY_STEP
        self.crop = dragged(self.crop, (1, 1) if resizes else (0, 0), by, not self._fov_deg)
        self._report()

    def _report(self) -> None:
        self.cropped.emit(None if self.crop == WHOLE else self.crop)

    def _photo_rect(self) -> QRectF:
        room = QRectF(self.rect()).adjusted(8, 8, -8, -8)
        photo = QRectF(QPointF(), self.image.size().toSizeF().scaled(room.size(), Qt.AspectRatioMode.KeepAspectRatio))
        photo.moveCenter(room.center())
        return photo

    def _box(self) -> QRectF:
        return QRectF(self.at(*self.crop[:2]), self.at(*self.crop[2:]))

    def _grip_at(self, point: QPointF) -> _Grip | None:
        box = self._box()
        if self.image.isNull() or not box.adjusted(-_GRIP_PX, -_GRIP_PX, _GRIP_PX, _GRIP_PX).contains(point):
            return None
        x, y = point.x(), point.y()
        across = (x > box.right() - _GRIP_PX) - (x < box.left() + _GRIP_PX)
        down = (y > box.bottom() - _GRIP_PX) - (y < box.top() + _GRIP_PX)
        return (across, down) if across or down or self._fov_deg else None

    def _cursor_for(self, grip: _Grip | None) -> Qt.CursorShape:
        shape = Qt.CursorShape
        if not grip:
            return shape.ArrowCursor
        if all(grip):
            return shape.SizeFDiagCursor if grip[0] == grip[1] else shape.SizeBDiagCursor
        return shape.SizeHorCursor if grip[0] else shape.SizeVerCursor if grip[1] else shape.SizeAllCursor
