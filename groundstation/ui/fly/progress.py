"""A plot of how the search is going. However long the flight, it keeps a few hundred points."""

import math
from bisect import insort
from itertools import pairwise
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from groundstation.ui import theme, units

_MOST_POINTS = 200


class Point(NamedTuple):
    time_s: float
    value: float
    is_matched: bool = False


class Series:
    def __init__(self) -> None:
        self.points: list[Point] = []

    def add(self, point: Point) -> None:
        if not math.isfinite(point.time_s + point.value):
            return
        insort(self.points, point)
        if len(self.points) > _MOST_POINTS:
            span_s = self.points[-1].time_s - self.points[0].time_s
            # In powers of two, so that each thinning keeps a part of the last and leaves no wide gap.
            step_s = 2.0 ** math.frexp(2 * span_s / _MOST_POINTS)[1]
            firsts = {each.time_s // step_s: each for each in reversed(self.points[:-1])}
            self.points = [*reversed(firsts.values()), self.points[-1]]


class ProgressPlot(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.to_go_m, self.cost = Series(), Series()
        self.setMinimumHeight(64)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def clear(self) -> None:
        self.to_go_m, self.cost = Series(), Series()
        self.update()

    def paintEvent(self, _: QPaintEvent) -> None:
        colours, plot = theme.colours(), QRectF(self.rect()).adjusted(46, 7, -6, -17)
        to_go, costs, align = self.to_go_m.points, self.cost.points, Qt.AlignmentFlag
        times_s = [point.time_s for point in (*to_go, *costs)]
        first_s = min(times_s, default=0.0)
        span_s = max(max(times_s, default=0.0) - first_s, 20.0)
        tens_m = 10 * units.length_unit().in_si
        top_m = tens_m * (max((point.value for point in to_go), default=0.0) // tens_m + 1)

        def place(point: Point, low: float, high: float) -> QPointF:
            across, up = (point.time_s - first_s) / span_s, (point.value - low) / ((high - low) or 1.0)
            return plot.bottomLeft() + QPointF(across * plot.width(), -up * plot.height())

        with QPainter(self) as painter:
            font = painter.font()
            font.setPixelSize(11)
            painter.setFont(font)
            for share in (0.0, 0.5, 1.0):
                height = plot.bottom() - share * plot.height()
                painter.setPen(QColor(colours.raised))
                painter.drawLine(QPointF(plot.left(), height), QPointF(plot.right(), height))
                painter.setPen(QColor(colours.muted))
                painter.drawText(QRectF(0, height - 7, 42, 14), align.AlignRight, units.length(share * top_m))
            axis = QRectF(plot.left(), plot.bottom() + 3, plot.width(), 14)
            painter.drawText(axis, align.AlignRight, units.duration(span_s))
            for words, colour in (
                ("━ To go, guessed", colours.accent),
                ("━ To go, matched", colours.good),
                ("• Best cost", colours.plan),
            ):
                painter.setPen(QColor(colour))
                painter.drawText(axis, align.AlignLeft, words)
                axis.adjust(painter.fontMetrics().horizontalAdvance(words) + 16, 0, 0, 0)

            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            values = [point.value for point in costs] or [0.0]
            margin = 0.1 * abs(max(values))
            low, high = min(values) - margin, max(values) + margin
            painter.setPen(QPen(QColor(colours.plan), 5, c=Qt.PenCapStyle.RoundCap))
            painter.drawPoints([place(point, low, high) for point in costs])
            pens = {False: QPen(QColor(colours.accent), 2), True: QPen(QColor(colours.good), 2)}
            for before, after in pairwise(to_go):
                painter.setPen(pens[after.is_matched])
                painter.drawLine(place(before, 0, top_m), place(after, 0, top_m))
