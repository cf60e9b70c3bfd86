"""What the map knows of a flight, gathered from its messages. Ages go by the messages' own times."""

import math
from dataclasses import dataclass, field

import numpy as np
import shapely
from numpy.typing import ArrayLike

from groundstation.messages import (
    Boundary,
    Briefing,
    GoalReached,
    Message,
    PlanReply,
    RangeScan,
    Status,
    Telemetry,
)
from groundstation.mission.globe import Projection
from planner.interface import Array, Insight, Lens, Pose, Scan, Waypoint

MAX_TRACK_POINTS = 3000
_SPACING_M = 0.3
_SCAN_LIFE_S, _FAN_LIFE_S = 1.0, 10.0
_MAX_CANDIDATES = 128
_GEOREFERENCE_M = 1.0


def east_north(*poses: Pose) -> Array:
    return np.array([(pose.east_m, pose.north_m) for pose in poses], float).reshape(-1, 2)


def _is_finite(place: Pose | Waypoint) -> bool:
    return math.isfinite(sum(vars(place).values()))


def ranked_ends(insight: Insight, odometry: Pose, most: int) -> list[tuple[Pose, float]]:
    """Where candidates end, each with its cost from 0 for the best to 1 for the worst. The best comes last."""
    sound = (each for each in insight.candidates if math.isfinite(each.cost) and _is_finite(each.end))
    scored = sorted(sound, key=lambda each: each.cost)
    if not (scored := scored[:: math.ceil(len(scored) / most) or 1]):
        return []
    best, spread = scored[0].cost, (scored[-1].cost - scored[0].cost) or 1
    return [(odometry.moved_by(each.end), (each.cost - best) / spread) for each in reversed(scored)]


class Track:
    """It keeps its shape in a fixed number of points, however long the flight."""

    def __init__(self, places: ArrayLike = ()) -> None:
        self._points, self._count = np.empty((MAX_TRACK_POINTS, 2)), 0
        given = np.asarray(places, float).reshape(-1, 2)
        self._keep(given[np.isfinite(given).all(1)])

    @property
    def places(self) -> Array:
        return self._points[: self._count]

    def add(self, east_m: float, north_m: float) -> None:
        if self._count and math.dist(self._points[self._count - 1], (east_m, north_m)) < _SPACING_M:
            return
        if self._count == MAX_TRACK_POINTS:
            self._keep(self.places)
        self._points[self._count] = east_m, north_m
        self._count += 1

    def _keep(self, places: Array) -> None:
        tolerance_m = 0.02
        while len(places) > MAX_TRACK_POINTS * 0.75:
            line = shapely.simplify(shapely.linestrings(places), tolerance_m, preserve_topology=False)
            places, tolerance_m = shapely.get_coordinates(line), tolerance_m * 1.5
        self._count = len(places)
        self._points[: self._count] = places


@dataclass(frozen=True)
class Fan:
    captured_s: float
    start: Pose
    ends: list[tuple[Pose, float]]


@dataclass
class Scene:
    log: str | None = None
    lens: Lens | None = None
    is_shadow: bool = False
    telemetry: Telemetry | None = None
    status: Status | None = None
    rings: list[Array] = field(default_factory=list)
    track: Track = field(default_factory=Track)
    reached: dict[int, Pose] = field(default_factory=dict)
    viewpoint: Pose | None = None
    viewpoint_is_matched: bool = False
    projection: Projection | None = None
    projection_offset: tuple[float, float] = (0.0, 0.0)
    _scan: RangeScan | None = None
    _fan: Fan | None = None

    @property
    def scan(self) -> Scan | None:
        return self._scan.scan if self._scan and self._age_s(self._scan.received_s) < _SCAN_LIFE_S else None

    @property
    def fan(self) -> Fan | None:
        return self._fan if self._fan and self._age_s(self._fan.captured_s) < _FAN_LIFE_S else None

    def take(self, message: Message) -> bool:
        """Whether it matters to the map."""
        match message:
            case Briefing():
                self.log, self.lens, self.is_shadow = message.log, message.mission.camera.lens, message.shadow
            case Telemetry() if _is_finite(message.pose):
                self._move(message)
            case Status():
                if not message.is_planning(self.is_shadow):
                    self._fan = None
                if self.status and message.goal != self.status.goal:
                    self.viewpoint = None
                self.status = message
            case Boundary():
                self.rings = [np.reshape(ring, (-1, 2))[:, ::-1] for ring in message.rings]
            case RangeScan():
                self._scan = message
            case GoalReached():
                self.reached[message.goal], self.viewpoint = message.pose, None
            case PlanReply():
                self._think(message)
            case _:
                return False
        return True

    def _age_s(self, time_s: float) -> float:
        return abs(self.telemetry.received_s - time_s) if self.telemetry else 0.0

    def _move(self, telemetry: Telemetry) -> None:
        here = telemetry.pose.east_m, telemetry.pose.north_m
        if telemetry.armed:
            if self.telemetry and not self.telemetry.armed:
                self.track, self.reached, self.viewpoint = Track(), {}, None
            self.track.add(*here)
        self.telemetry = telemetry
        if telemetry.has_gps and (place := telemetry.latitude_longitude_deg):
            expected = np.add(self.projection.east_north(place), self.projection_offset) if self.projection else None
            if expected is None or math.dist(expected, here) > _GEOREFERENCE_M:
                self.projection, self.projection_offset = Projection(place), here

    def _think(self, reply: PlanReply) -> None:
        insight, odometry = reply.plan.insight, reply.odometry
        if not (insight and odometry):
            return
        self.viewpoint = (
            odometry.moved_by(insight.viewpoint) if insight.viewpoint and _is_finite(insight.viewpoint) else None
        )
        self.viewpoint_is_matched = insight.inliers > 0
        if ends := ranked_ends(insight, odometry, _MAX_CANDIDATES):
            self._fan = Fan(reply.captured_s, odometry, ends)
