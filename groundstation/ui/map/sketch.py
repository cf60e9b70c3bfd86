"""Draws things that have a place in metres and a size in pixels."""

import math
from collections.abc import Iterable

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QPolygonF

from groundstation.ui import theme
from planner.interface import Array

Colour = str | QColor
_FAR_PX = 1e7
_SMOOTH_CORNERS = 600


def faded(colour: Colour, opacity: float) -> QColor:
    result = QColor(colour)
    result.setAlphaF(opacity)
    return result


class Sketch:
    """Places are (east, north)."""

    def __init__(self, painter: QPainter, view: QRectF, frame: QRectF) -> None:
        self.painter, self.view, self.frame = painter, view, frame
        self.px_per_m = frame.width() / view.width()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        font = painter.font()
        font.setPixelSize(12)
        font.setBold(True)
        painter.setFont(font)

    def pixels(self, places: ArrayLike) -> Array:
        """A planner's numbers are untrusted, and Qt must not meet any that is not finite."""
        metres = np.fmax(np.fmin(np.asarray(places, float).reshape(-1, 2), 1e9), -1e9)
        offsets = (metres - (self.view.left(), self.view.bottom())) * (self.px_per_m, -self.px_per_m)
        return offsets.clip(-_FAR_PX, _FAR_PX)

    def point(self, place: ArrayLike) -> QPointF:
        return QPointF(*self.pixels(place)[0])

    def line(self, places: ArrayLike, colour: Colour, width: float = 2, dashed: bool = False) -> None:
        polygon = self._polygon(places)
        self.painter.setRenderHint(QPainter.RenderHint.Antialiasing, polygon.size() < _SMOOTH_CORNERS)
        self._style(colour, width, None, dashed)
        self.painter.drawPolyline(polygon)
        self.painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def bars(self, ends: ArrayLike, colour: Colour, width: float) -> None:
        """Separate lines, each between two places."""
        self._style(colour, width, None)
        self.painter.drawLines([QLineF(*bar) for bar in self.pixels(ends).reshape(-1, 4).tolist()])

    def spokes(self, hub: ArrayLike, ends: ArrayLike, colours: Iterable[QColor]) -> None:
        start = self.point(hub)
        for (x, y), colour in zip(self.pixels(ends).tolist(), colours, strict=True):
            self.painter.setPen(faded(colour, 0.45))
            self.painter.drawLine(start, QPointF(x, y))
            self._style(None, 0, colour)
            self.painter.drawEllipse(QPointF(x, y), 3, 3)

    def fill(self, rings: Iterable[ArrayLike], colour: Colour, outside: bool = False) -> None:
        path = QPainterPath()
        if outside:
            path.addRect(self.frame)
        for ring in rings:
            path.addPolygon(self._polygon(ring))
        # Its edge lies under a line or is faint, and smoothing a large area is slow.
        self.painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        self.painter.fillPath(path, QColor(colour))
        self.painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def dots(self, places: ArrayLike, radius_px: float, fill: Colour | None, edge: Colour | None = None) -> None:
        self._style(edge, 2, fill)
        for x, y in self.pixels(places):
            self.painter.drawEllipse(QPointF(x, y), radius_px, radius_px)

    def badge(self, place: ArrayLike, text: str, colour: Colour) -> None:
        self.dots(place, 10, colour, theme.colours().panel)
        self.painter.setPen(QColor(theme.colours().panel))
        centre = self.point(place)
        self.painter.drawText(QRectF(centre.x() - 10, centre.y() - 10, 20, 20), Qt.AlignmentFlag.AlignCenter, text)

    def arrow(self, place: ArrayLike, heading_rad: float, colour: Colour) -> None:
        self.painter.save()
        self.painter.translate(self.point(place))
        self.painter.rotate(math.degrees(heading_rad))
        self._style(theme.colours().panel, 1.5, colour)
        self.painter.drawPolygon([QPointF(0, -14), QPointF(10, 11), QPointF(0, 5), QPointF(-10, 11)])
        self.painter.restore()

    def caption(self, place: ArrayLike, text: str, colour: Colour) -> None:
        """Beside a marker, on the side where there is room."""
        at, width = self.point(place), self.painter.fontMetrics().horizontalAdvance(text)
        is_cramped = at.x() + width + 24 > self.frame.right() > at.x()
        self.words(at + QPointF(-width - 24 if is_cramped else 16, -9), text, colour)

    def words(self, top_left: QPointF, text: str, colour: Colour) -> None:
        """On a plate, to be read over any map."""
        plate = QRectF(top_left.x(), top_left.y(), self.painter.fontMetrics().horizontalAdvance(text) + 8, 18)
        self._style(None, 0, faded(theme.colours().panel, 0.8))
        self.painter.drawRoundedRect(plate, 4, 4)
        self.painter.setPen(QColor(colour))
        self.painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)

    def _polygon(self, places: ArrayLike) -> QPolygonF:
        return pg.functions.arrayToQPolygonF(*self.pixels(places).T)

    def _style(self, edge: Colour | None, width: float, fill: Colour | None, dashed: bool = False) -> None:
        style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
        self.painter.setPen(QPen(QColor(edge), width, style) if edge else QPen(Qt.PenStyle.NoPen))
        self.painter.setBrush(QColor(fill) if fill else Qt.BrushStyle.NoBrush)
