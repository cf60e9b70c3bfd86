"""The strips that share the replay's time axis and cursor: the timeline, and each plotted value."""

import math
from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QWheelEvent
from PySide6.QtWidgets import QToolTip, QWidget

from groundstation.logs import series
from groundstation.logs.events import Event
from groundstation.logs.measures import phases
from groundstation.logs.report.drawing import clock
from groundstation.messages import Phase
from groundstation.ui import preferences, theme, units
from groundstation.ui.labels import plain_tip
from groundstation.ui.map.sketch import faded
from groundstation.ui.review.cursor import Cursor
from groundstation.ui.review.events import colour_of, mark_of
from planner.interface import Array

GUTTER_PX, LANE_PX = 250, 46
_RIGHT_PX, _SNAP_PX, _TICK_PX = 18, 6, 90
_TICKS_S = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600)
_ALIGN = Qt.AlignmentFlag
_LEFT = _ALIGN.AlignLeft | _ALIGN.AlignVCenter


class Lane(QWidget):
    """Press or drag to seek, and turn the wheel to zoom. Its picture is kept, so moving the cursor costs little."""

    def __init__(self, cursor: Cursor) -> None:
        super().__init__()
        self._cursor, self._picture = cursor, QPixmap()
        cursor.moved.connect(self.update)
        for changed in cursor.span_changed, theme.changed, preferences.changed:
            changed.connect(self.redraw)

    @property
    def plot(self) -> QRectF:
        return QRectF(GUTTER_PX, 0, max(1, self.width() - GUTTER_PX - _RIGHT_PX), self.height())

    def draw(self, painter: QPainter) -> None:
        """What does not depend on the cursor."""

    def draw_gutter(self, painter: QPainter) -> None: ...

    def redraw(self) -> None:
        self._picture = QPixmap()
        self.update()

    def x_of(self, time_s: float) -> float:
        start_s, end_s = self._cursor.span_s
        return GUTTER_PX + min(max((time_s - start_s) / (end_s - start_s), -1.0), 2.0) * self.plot.width()

    def time_at(self, x: float) -> float:
        return float(np.interp(x, (self.plot.left(), self.plot.right()), self._cursor.span_s))

    def paintEvent(self, _: QPaintEvent) -> None:
        font, ratio = self.font(), self.devicePixelRatioF()
        font.setPixelSize(11)
        if self._picture.size() != self.size() * ratio:
            self._picture = QPixmap(self.size() * ratio)
            self._picture.setDevicePixelRatio(ratio)
            self._picture.fill(Qt.GlobalColor.transparent)
            with QPainter(self._picture) as painter:
                painter.setFont(font)
                self.draw(painter)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture)
            painter.setFont(font)
            self.draw_gutter(painter)
            if self.plot.left() <= (x := self.x_of(self._cursor.time_s)) <= self.plot.right():
                painter.fillRect(QRectF(x - 1, 0, 2, self.height()), QColor(theme.colours().text))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.position().x() >= GUTTER_PX - _SNAP_PX:
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._cursor.stop_at(self.time_at(event.position().x()))

    def mouseDoubleClickEvent(self, _: QMouseEvent) -> None:
        self._cursor.show_span(*self._cursor.flight_s)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.position().x() < GUTTER_PX:
            event.ignore()  # It scrolls the plots.
            return
        (start_s, end_s), at_s = self._cursor.span_s, self.time_at(event.position().x())
        factor = max(0.998 ** event.angleDelta().y(), 1 / (end_s - start_s))
        at_after_s = at_s - event.angleDelta().x() / self.plot.width() * (end_s - start_s)
        self._cursor.show_span(at_after_s - (at_s - start_s) * factor, at_after_s + (end_s - at_s) * factor)


class Timeline(Lane):
    def __init__(self, cursor: Cursor) -> None:
        super().__init__(cursor)
        self._marks: list[Event] = []
        self.setFixedHeight(46)
        self.setAccessibleName("Timeline")

    def show_events(self, events: list[Event]) -> None:
        self._marks = [each for each in events if mark_of(each)]
        self.redraw()

    def draw(self, painter: QPainter) -> None:
        colours, plot, (start_s, end_s) = theme.colours(), self.plot, self._cursor.span_s
        band = QRectF(plot.left(), 15, plot.width(), 16)
        painter.fillRect(band, QColor(colours.background))
        tints = {Phase.NAVIGATING: colours.accent, Phase.AT_GOAL: colours.good, Phase.RELEASED: colours.danger}
        for phase, period in phases(self._cursor.reel.log) if self._cursor.reel else ():
            left, right = self.x_of(period.start_s), self.x_of(period.start_s + period.length_s)
            if (part := band.intersected(QRectF(left, band.top(), right - left - 1, band.height()))).width() > 0:
                tint = tints.get(phase, colours.caution if phase is Phase.HOLDING else colours.faint)
                painter.fillRect(part, faded(tint, 0.12 if phase is Phase.ON_GROUND else 0.35))
                painter.setPen(QColor(colours.text))
                if (
                    painter.fontMetrics().horizontalAdvance(words := phase.replace("_", " ").capitalize())
                    < part.width() - 8
                ):
                    painter.drawText(part.adjusted(5, 0, 0, 0), _LEFT, words)
        least_s = (end_s - start_s) * _TICK_PX / plot.width()
        step_s = next((step for step in _TICKS_S if step >= least_s), 3600 * math.ceil(least_s / 3600))
        painter.setPen(QColor(colours.muted))
        for tick in range(math.ceil(start_s / step_s), math.floor(end_s / step_s) + 1):
            x = self.x_of(tick * step_s)
            painter.drawLine(QPointF(x, 31), QPointF(x, 33))
            painter.drawText(QRectF(x - 40, 33, 80, 13), _ALIGN.AlignCenter, clock(tick * step_s, int(step_s < 1)))
        # One mark to a pixel: the gravest.
        seen = sorted((each for each in self._marks if start_s <= each.time_s <= end_s), key=lambda each: each.level)
        for x, event in {round(self.x_of(each.time_s)): each for each in seen}.items():
            painter.setPen(QColor(colour_of(event)))
            painter.drawText(QRectF(x - 8, 0, 16, 14), _ALIGN.AlignCenter, mark_of(event))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.position().y() < 15 and (near := self._near(event.position().x())):
            self._cursor.stop_at(max(near, key=lambda each: each.level).time_s)
        else:
            super().mousePressEvent(event)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() is QEvent.Type.ToolTip:
            lines = [plain_tip(f"{clock(each.time_s, 1)} {each.text[:200]}") for each in self._near(event.x())[:5]]
            QToolTip.showText(event.globalPos(), "<br>".join(lines) or "Turn the wheel to zoom. Double-click to fit.")
            return True
        return super().event(event)

    def _near(self, x: float) -> list[Event]:
        first_s, last_s = self.time_at(x - _SNAP_PX), self.time_at(x + _SNAP_PX)
        return [each for each in self._marks if first_s <= each.time_s <= last_s and x > GUTTER_PX - _SNAP_PX]


@dataclass(frozen=True)
class Curve:
    times_s: Array
    values: Array
    gap_s: float
    """No line is drawn, and no value holds, across a silence longer than this."""
    role: str
    """The name of its colour in the theme."""

    @classmethod
    def of(cls, times_s: Array, values: Array, role: str) -> "Curve":
        order = np.argsort(times_s, kind="stable")
        usual_s = float(np.percentile(np.diff(times_s[order]), 90)) if len(times_s) > 1 else 0.0
        return cls(times_s[order], np.where(np.isfinite(values), values, np.nan)[order], max(0.5, 5 * usual_s), role)

    def at(self, time_s: float) -> float:
        index = int(self.times_s.searchsorted(time_s, "right")) - 1
        return float(self.values[index]) if index >= 0 and time_s - self.times_s[index] <= self.gap_s else math.nan

    def between(self, start_s: float, end_s: float, points: int) -> tuple[Array, Array]:
        first, end = self.times_s.searchsorted([start_s, end_s])
        times_s, values = self.times_s[max(first - 1, 0) : end + 1], self.values[max(first - 1, 0) : end + 1]
        gaps = np.flatnonzero(np.diff(times_s) > self.gap_s) + 1
        times_s, values = np.insert(times_s, gaps, times_s[gaps]), np.insert(values, gaps, np.nan)
        breaks_s = times_s[1:][np.isnan(values[1:]) & ~np.isnan(values[:-1])][:points]
        times_s, values = series.thinned(times_s, values, points)
        places = times_s.searchsorted(breaks_s)
        return np.insert(times_s, places, breaks_s), np.insert(values, places, np.nan)


class ValueLane(Lane):
    def __init__(self, cursor: Cursor, title: str, unit: str) -> None:
        super().__init__(cursor)
        self.title, self._unit = title, unit
        self.curves: list[Curve] = []
        """The value itself first."""
        self.notice = "Reading…"
        self.setMinimumHeight(LANE_PX)
        self.setAccessibleName(title)

    def show_curves(self, curves: list[Curve], notice: str = "") -> None:
        self.curves, self.notice = curves, notice
        self.redraw()

    def words(self, value: float, digits: int = 4) -> str:
        unit = {"m": units.length_unit(), "m/s": units.speed_unit()}.get(self._unit, units.Unit(self._unit, 1.0))
        shown = value / unit.in_si
        text = f"{shown:z.{digits - 2}f}" if self._unit else f"{shown:z.{2 * digits - 2}g}"
        return f"{text} {unit.symbol}".strip() if math.isfinite(value) else "\N{EN DASH}"

    def draw(self, painter: QPainter) -> None:
        colours, plot, (start_s, end_s) = theme.colours(), self.plot.adjusted(0, 2, 0, -2), self._cursor.span_s
        painter.fillRect(plot, QColor(colours.background))
        painter.setPen(QColor(colours.muted))
        parts = [curve.between(start_s, end_s, 2 * int(plot.width())) for curve in self.curves]
        known = np.concatenate([[], *(values[~np.isnan(values)] for _, values in parts)])
        if not len(known):
            painter.drawText(plot, _ALIGN.AlignCenter, self.notice or "No values in this part of the flight")
            return
        low, high = known.min(), known.max()
        scale = QRectF(0, plot.top(), GUTTER_PX - 5, plot.height())
        painter.drawText(scale, _ALIGN.AlignRight | _ALIGN.AlignTop, self.words(high, 3))
        painter.drawText(scale, _ALIGN.AlignRight | _ALIGN.AlignBottom, self.words(low, 3))
        painter.setClipRect(plot)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for curve, (times_s, values) in reversed(list(zip(self.curves, parts, strict=True))):
            xs = plot.left() + ((times_s - start_s) / (end_s - start_s)).clip(-100, 100) * plot.width()
            shares = (values - low) / (high - low) if high > low else values * 0 + 0.5
            ys, colour = plot.bottom() - 3 - shares * (plot.height() - 6), QColor(getattr(colours, curve.role))
            if not (is_known := ~np.isnan(ys)).any():
                continue
            painter.strokePath(pg.arrayToQPath(xs, ys, connect="finite"), QPen(colour, 0))
            if is_known.sum() < plot.width() / 6:  # A lone value has no line.
                painter.setPen(QPen(colour, 3))
                painter.drawPoints(pg.functions.arrayToQPolygonF(xs[is_known], ys[is_known]))

    def draw_gutter(self, painter: QPainter) -> None:
        colours, top, font = theme.colours(), self.height() / 2 - 18, painter.font()
        painter.setPen(QColor(colours.muted))
        title = painter.fontMetrics().elidedText(self.title, Qt.TextElideMode.ElideMiddle, GUTTER_PX - 78)
        painter.drawText(QRectF(26, top, GUTTER_PX, 16), _LEFT, title)
        room = QRectF(26, top + 16, GUTTER_PX - 30, 20)
        for index, curve in enumerate(self.curves):
            font.setPixelSize(11 if index else 14)
            font.setBold(not index)
            painter.setFont(font)
            painter.setPen(QColor(getattr(colours, curve.role)))
            words = self.words(curve.at(self._cursor.time_s), 3 if index else 4)
            painter.drawText(room, _LEFT, words)
            room.adjust(painter.fontMetrics().horizontalAdvance(words) + 7, 0, 0, 0)
