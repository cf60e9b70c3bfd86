"""The camera's picture, with the plan drawn into it and the goal blended over it."""

import math
import time
from collections import deque

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from groundstation.flight.conditions import LINK_GAP_S, VIDEO_GAP_S
from groundstation.messages import (
    Briefing,
    CameraTrouble,
    Frame,
    GoalPicture,
    Message,
    Phase,
    PlanReply,
    Status,
    Telemetry,
)
from groundstation.ui import theme
from groundstation.ui.fly.latest import Clock, Latest, every
from groundstation.ui.fly.overlay import Fan, Viewfinder, draw_path, draw_viewpoint
from groundstation.ui.picture import Picture, fitted
from planner.interface import Insight, Lens, Plan, Pose

_POSES_KEPT = 90


class VideoPanel(Picture):
    def __init__(self, clock: Clock = time.monotonic) -> None:
        super().__init__()
        self.latest, self.blend, self.draws_plan = Latest(clock), 0.0, True
        self._poses: deque[Telemetry] = deque(maxlen=_POSES_KEPT)
        self._fan: Fan | None = None
        self._goal: tuple[GoalPicture | None, QImage] = None, QImage()
        self._trouble: list[str] = []
        # Otherwise every frame would repaint the panels behind it.
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        every(200, self, self.refresh)
        self.refresh()

    def take(self, message: Message) -> None:
        self.latest.take(message)
        match message:
            case Frame():
                self._trouble = []
                self.show_encoded(message.jpeg)
                self.refresh()
            case CameraTrouble():
                self._trouble = [message.reason]
            case Telemetry():
                self._poses.append(message)
            case PlanReply(plan=Plan(insight=Insight() as insight), odometry=Pose() as odometry):
                # The world model does not run at every step. Its last fan stands until matching takes over.
                if insight.candidates:
                    self._fan = Fan(insight, odometry)
                elif insight.inliers:
                    self._fan = None
            case Status(phase=Phase.ON_GROUND | Phase.ENGAGING | Phase.AT_GOAL):
                self._fan = None

    def clear(self) -> None:
        self.latest.clear()
        self._poses.clear()
        self._fan, self._trouble = None, []
        self.show_encoded(b"")
        self.refresh()

    def set_blend(self, share: float) -> None:
        """How much of the goal photo shows over the picture, from 0 to 1."""
        self.blend = share
        self.update()

    def set_draws_plan(self, draws: bool) -> None:
        self.draws_plan = draws
        self.update()

    def refresh(self) -> None:
        if (age_s := self.latest.age_s(Frame)) is None:
            notice = "Waiting for video" if self.latest.last(Briefing) else "No video"
        else:
            notice = f"No video for {age_s:.0f} s" if age_s > VIDEO_GAP_S / 2 else ""
        self.set_notice(notice and "\n".join([notice, *self._trouble]))

    def paint_under(self, painter: QPainter) -> None:
        painter.fillRect(self.rect(), QColor(theme.colours().panel))

    def paint_over(self, painter: QPainter, frame: QRectF) -> None:
        briefing, shot, status = self.latest.last(Briefing), self.latest.last(Frame), self.latest.status
        if not (briefing and shot):
            return
        camera = briefing.mission.camera
        if self.blend:
            self._paint_goal(painter, frame, camera.lens)
        # The picture is late, so the plan is drawn from where the aircraft was, and stays put in the scene.
        captured_s = shot.received_s - camera.delay_s
        then = min(self._poses, key=lambda each: abs(each.received_s - captured_s), default=None)
        if status and then and abs(then.received_s - captured_s) < LINK_GAP_S:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._paint_plan(painter, Viewfinder(camera.lens, then.pose, frame), status, briefing.shadow)

    def _paint_plan(self, painter: QPainter, view: Viewfinder, status: Status, is_shadow: bool) -> None:
        """A leg that waits for approval is never hidden."""
        draw_path(painter, view, status.proposed_leg, theme.DARK.accent, dashed=True)
        if not self.draws_plan:
            return
        is_planning = status.is_planning(is_shadow)
        if is_planning and self._fan:
            self._fan.draw(painter, view)
        draw_path(painter, view, status.path, theme.DARK.plan)
        reply = self.latest.last(PlanReply)
        if is_planning and reply and reply.odometry and (insight := reply.plan.insight) and insight.viewpoint:
            draw_viewpoint(painter, view, reply.odometry.moved_by(insight.viewpoint), insight.inliers > 0)

    def _paint_goal(self, painter: QPainter, frame: QRectF, lens: Lens) -> None:
        """At the camera's scale where the photo's lens is known, so that the two line up at the viewpoint."""
        if not (goal := self.latest.goal):
            return
        if goal is not self._goal[0]:
            self._goal = goal, QImage.fromData(goal.jpeg)
        photo = self._goal[1]
        place = fitted(photo, frame)
        if goal.horizontal_fov_rad and place.width():
            width = frame.width() * math.tan(goal.horizontal_fov_rad / 2) / math.tan(lens.horizontal_fov_rad / 2)
            place.setSize(place.size() * (width / place.width()))
            place.moveCenter(frame.center())
        painter.setOpacity(self.blend)
        painter.drawImage(place, photo)
        painter.setOpacity(1.0)
