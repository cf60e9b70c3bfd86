"""Draws the plan into the camera's picture."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QPolygonF

from groundstation.ui import theme, units
from groundstation.ui.map.scene import ranked_ends
from planner.interface import Array, Insight, Lens, Pose

_UNDERFOOT = np.array([0.0, 0.0, 1.5])
"""Paths are drawn this far below themselves: seen from on it, a level path is a point on the horizon."""
_NEAR_M = 1.0
_RIBBON_HALF_WIDTH_M = 0.45
_MOST_CANDIDATES = 40


class Viewfinder:
    """Where places in the world fall in a picture."""

    def __init__(self, lens: Lens, body: Pose, frame: QRectF) -> None:
        self.position, self._rotation, self.frame = body.position, lens.world_from_camera(body), frame
        self._focal = frame.width() / 2 / math.tan(lens.horizontal_fov_rad / 2)

    def point(self, place: Array) -> QPointF | None:
        return self.points(place[None])[0]

    def points(self, places: Array) -> list[QPointF | None]:
        """None for a place behind the camera."""
        seen = ((places - self.position) @ self._rotation).tolist()
        return [self._flatten(*each) if each[2] > _NEAR_M and math.isfinite(sum(each)) else None for each in seen]

    def outline(self, corners: Array) -> list[QPointF]:
        """The part of a polygon that lies in front of the camera."""
        seen, kept = (corners - self.position) @ self._rotation, []
        if not np.isfinite(seen).all():
            return []
        for index, here in enumerate(seen):
            before = seen[index - 1]
            if (here[2] > _NEAR_M) != (before[2] > _NEAR_M):
                kept.append(before + (here - before) * (_NEAR_M - before[2]) / (here[2] - before[2]))
            if here[2] > _NEAR_M:
                kept.append(here)
        return [self._flatten(*each) for each in kept]

    def _flatten(self, right: float, down: float, ahead: float) -> QPointF:
        return self.frame.center() + QPointF(right, down) * (self._focal / ahead)


def draw_path(painter: QPainter, view: Viewfinder, path: tuple[Pose, ...], colour: str, dashed: bool = False) -> None:
    fill, start = QColor(colour), view.position + _UNDERFOOT
    fill.setAlpha(105)
    painter.setBrush(fill)
    painter.setPen(QPen(QColor(colour), 0, Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine))
    for pose in path:
        end = pose.position + _UNDERFOOT
        north, east, _ = end - start
        if (length_m := np.hypot(north, east)) > 0.3:
            side = np.array([-east, north, 0]) * _RIBBON_HALF_WIDTH_M / length_m
            painter.drawPolygon(QPolygonF(view.outline(np.array([start - side, start + side, end + side, end - side]))))
            start = end
    if path and (end_point := view.point(path[-1].position)) and (foot := view.point(path[-1].position + _UNDERFOOT)):
        painter.drawLine(foot, end_point)
        painter.setBrush(QColor(colour))
        painter.drawEllipse(end_point, 5, 5)


class Fan:
    """The candidates of one step, fixed in the world, the best last so that it is drawn on top."""

    def __init__(self, insight: Insight, odometry: Pose) -> None:
        ends = ranked_ends(insight, odometry, _MOST_CANDIDATES)
        self._ends = np.reshape([end.position for end, _ in ends], (-1, 3))
        self._colours = [theme.cost_colour(share) for _, share in ends]

    def draw(self, painter: QPainter, view: Viewfinder) -> None:
        """Only the ends are in perspective. Seen from their start, true rays would not spread out."""
        root = QPointF(view.frame.center().x(), view.frame.bottom())
        ends = zip(view.points(self._ends), self._colours, strict=True)
        tips = [(tip, colour) for tip, colour in ends if tip and view.frame.contains(tip)]
        for tip, colour in tips:
            ray = QPainterPath(root)
            ray.quadTo(QPointF(root.x(), (root.y() + tip.y()) / 2), tip)
            painter.strokePath(ray, QPen(colour, 0))
        painter.setPen(QPen(QColor(0, 0, 0, 160), 0))
        for tip, colour in tips:
            painter.setBrush(colour)
            painter.drawEllipse(tip, 3.5, 3.5)


def draw_viewpoint(painter: QPainter, view: Viewfinder, viewpoint: Pose, is_matched: bool) -> None:
    if not (point := view.point(viewpoint.position)):
        return
    colour = QColor(theme.DARK.good if is_matched else "white")
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.setPen(QPen(colour, 2))
    painter.drawPolygon(QPolygonF([point + QPointF(*step) for step in ((0, -13), (13, 0), (0, 13), (-13, 0))]))
    distance = units.length(float(np.linalg.norm(viewpoint.position - view.position)))
    words = f"{'Matched' if is_matched else 'Guess'} {distance}"
    box = QRectF(painter.fontMetrics().boundingRect(words)).adjusted(-6, -2, 6, 2)
    box.moveCenter(point - QPointF(0, 28))
    painter.fillRect(box, QColor(0, 0, 0, 170))
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, words)
