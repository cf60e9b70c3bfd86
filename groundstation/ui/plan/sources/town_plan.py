"""The town from above, with the camera, the takeoff point, the fence and the goals."""

import math

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QSizePolicy, QWidget

from groundstation.sim.rehearsing import rehearsal_airspace
from groundstation.sim.roaming import View
from groundstation.sim.scenery import GROUND_HALF_WIDTH_M
from groundstation.sim.settings import CAMERA_FOV_DEG
from groundstation.ui import theme
from groundstation.ui.plan.draft import Draft
from groundstation.ui.plan.readings import Readings
from planner.interface import Pose

_PX_PER_M = 1.1
_CONE_PX, _PIN_PX = 46, 9


class TownPlan(QWidget):
    jumped = Signal(float, float)
    """North and east."""

    def __init__(self, draft: Draft, readings: Readings) -> None:
        super().__init__()
        self._draft, self._readings = draft, readings
        self._image, self._pose = QImage(), Pose(0, 0, 0)
        self._rings: tuple[tuple[tuple[float, float], ...], ...] = ()
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        draft.changed.connect(self._place_fence)
        readings.changed.connect(self.update)

    def show_view(self, view: View) -> None:
        self._pose = view.pose
        if view.plan_jpeg:
            self._image = QImage.fromData(view.plan_jpeg)
            self._place_fence()
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        offset = (event.position() - QRectF(self.rect()).center()) / _PX_PER_M
        self.jumped.emit(self._pose.north_m - offset.y(), self._pose.east_m + offset.x())

    def paintEvent(self, _: QPaintEvent) -> None:
        mission, edge_m = self._draft.mission, GROUND_HALF_WIDTH_M
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.colours().background))
            if self._image.isNull():
                return
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(QRectF(self._at(edge_m, -edge_m), self._at(-edge_m, edge_m)), self._image)
            painter.fillRect(self.rect(), QColor(0, 0, 0, 70))
            # The town is the same in both themes, and so are the marks on it.
            painter.setPen(QPen(QColor(theme.DARK.caution), 2, Qt.PenStyle.DashLine))
            for ring in self._rings:
                painter.drawPolygon(QPolygonF([self._at(*corner) for corner in ring]))
            self._draw_camera(painter)
            if mission.goals and mission.simulator.takeoff_north_east_m:
                _pin(painter, self._at(*mission.simulator.takeoff_north_east_m), "H", theme.DARK.good)
            for number, goal in enumerate(mission.goals, 1):
                reading = self._readings.of(goal)
                scene = reading.original.tags.scene if reading and reading.original else None
                if scene and scene.north_east_height_m and scene.town == mission.simulator.town:
                    _pin(painter, self._at(*scene.north_east_height_m[:2]), str(number), theme.DARK.plan)

    def _place_fence(self) -> None:
        airspace = None if self._draft.mistake or not self.isVisible() else rehearsal_airspace(self._draft.mission)
        self._rings = airspace.boundary.rings if airspace else ()
        self.update()

    def showEvent(self, _: object) -> None:
        self._place_fence()

    def _at(self, north_m: float, east_m: float) -> QPointF:
        offset = QPointF(east_m - self._pose.east_m, self._pose.north_m - north_m)
        return QRectF(self.rect()).center() + offset * _PX_PER_M

    def _draw_camera(self, painter: QPainter) -> None:
        centre, reach = QRectF(self.rect()).center(), QPointF(_CONE_PX, _CONE_PX)
        first_deg = 90 - math.degrees(self._pose.yaw_rad) - CAMERA_FOV_DEG / 2
        painter.setPen(QPen(QColor("white"), 1.5))
        painter.setBrush(QColor(255, 255, 255, 95))
        painter.drawPie(QRectF(centre - reach, centre + reach), round(first_deg * 16), round(CAMERA_FOV_DEG * 16))
        painter.setBrush(QColor(theme.DARK.accent))
        painter.drawEllipse(centre, 5, 5)


def _pin(painter: QPainter, place: QPointF, text: str, colour: str) -> None:
    reach, font = QPointF(_PIN_PX, _PIN_PX), painter.font()
    font.setPixelSize(11)
    font.setBold(True)
    painter.setFont(font)
    painter.setPen(QColor("black"))
    painter.setBrush(QColor(colour))
    painter.drawEllipse(place, _PIN_PX, _PIN_PX)
    painter.drawText(QRectF(place - reach, place + reach), Qt.AlignmentFlag.AlignCenter, text)
