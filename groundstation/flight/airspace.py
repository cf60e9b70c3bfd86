"""The fence, placed in the local frame, and the check that turns an untrusted plan into a path inside it."""

import math
from dataclasses import astuple, replace
from functools import lru_cache

import numpy as np
import pymap3d
import shapely

from groundstation.messages import Boundary, Vector
from groundstation.mission.schema import COAST_S, FENCE_HEIGHT_MARGIN_M, Mission, Zone
from planner.interface import Array, Plan, Pose, Room, yaw_rotation

MAX_WAYPOINTS = 64
MAX_PLAN_REACH_M = 60.0
DEFAULT_RADIUS_M = 100.0
DRIFT_SHARE = 0.02
"""Without GPS, the margin grows by this share of the distance flown."""
_CIRCLE_SIDES = 32
_NEAR_M = 1.0
_ROOM_DIRECTIONS, _ROOM_REACH_M = 36, 200.0


class Airspace:
    """`takeoff_deg` is the takeoff point's latitude and longitude by GPS. Without it, zones in degrees are left out."""

    def __init__(self, mission: Mission, takeoff: Pose, takeoff_deg: tuple[float, float] | None = None) -> None:
        self.takeoff, self.takeoff_deg = takeoff, takeoff_deg
        self.flown_m = 0.0
        self._mission, self.anchor = mission, takeoff
        fence = mission.fence
        radius_m = fence.radius_m or (None if fence.keep_in else DEFAULT_RADIUS_M)
        keep_in = [*fence.keep_in, *([Zone(centre_m=(0, 0), radius_m=radius_m)] if radius_m else [])]
        self.is_complete = bool(takeoff_deg) or not any(zone.is_geographic for zone in (*keep_in, *fence.keep_out))
        area = shapely.Polygon()
        if self.is_complete:
            # A circle becomes a polygon that errs on the safe side.
            outside = shapely.union_all(
                [self._shape(zone, 1 / math.cos(math.pi / _CIRCLE_SIDES)) for zone in fence.keep_out]
            )
            area = shapely.intersection_all([self._shape(zone, 1) for zone in keep_in]).difference(outside)
        # Only the part round the takeoff point can be reached.
        self._area = next(
            (part for part in shapely.get_parts(area) if part.contains(_point(takeoff))), shapely.Polygon()
        )
        self.has_room_at_takeoff: bool = _inset(self._area, mission.coast_m).contains(_point(takeoff))

    @property
    def boundary(self) -> Boundary:
        """The outer ring first, then the holes."""
        return Boundary(rings=tuple(tuple(ring.coords) for ring in shapely.get_rings(self._area)))

    def rings_in_degrees(self) -> list[list[tuple[float, float]]]:
        assert self.takeoff_deg
        offsets = [np.array(ring[:-1]) - self.anchor.position[:2] for ring in self.boundary.rings]
        return [[pymap3d.ned2geodetic(*offset, 0, *self.takeoff_deg, 0)[:2] for offset in ring] for ring in offsets]

    def height_m(self, pose: Pose) -> float:
        return self.takeoff.down_m - pose.down_m

    def contains(self, pose: Pose) -> bool:
        fence = self._mission.fence
        return self.is_over_allowed_ground(pose) and fence.floor_m <= self.height_m(pose) <= fence.ceiling_m

    def is_over_allowed_ground(self, pose: Pose) -> bool:
        return bool(self._area.contains(_point(pose)))

    def at_allowed_height(self, pose: Pose) -> Pose:
        fence, margin_m = self._mission.fence, FENCE_HEIGHT_MARGIN_M
        height_m = min(max(self.height_m(pose), fence.floor_m + margin_m), fence.ceiling_m - margin_m)
        return replace(pose, down_m=self.takeoff.down_m - height_m)

    def sees_home_from(self, pose: Pose) -> bool:
        return bool(self._area.contains(shapely.LineString([_point(pose), _point(self.takeoff)])))

    def would_coast_out(self, pose: Pose, velocity_m_s: Vector) -> bool:
        coast = shapely.LineString([pose.position[:2], (pose.position + np.multiply(velocity_m_s, COAST_S))[:2]])
        return self.is_over_allowed_ground(pose) and not self._area.covers(coast)

    def path_for(self, plan: Plan, captured_at: Pose, here: Pose) -> list[Pose] | None:
        """None if the plan is wild."""
        sane = len(plan.path) <= MAX_WAYPOINTS and all(
            math.hypot(*astuple(waypoint)[:3]) <= MAX_PLAN_REACH_M and math.isfinite(waypoint.turn_rad)
            for waypoint in plan.path
        )
        return self.confine([captured_at.moved_by(waypoint) for waypoint in plan.path], here) if sane else None

    @staticmethod
    def holds_back(plan: Plan, captured_at: Pose, path: list[Pose]) -> bool:
        """Whether the plan goes on, but the path that was made of it ends about here."""
        if not plan.path:
            return False
        end, wanted = path[-1] if path else captured_at, captured_at.moved_by(plan.path[-1])
        return end.distance_to(captured_at) < _NEAR_M < end.distance_to(wanted)

    def confine(self, path: list[Pose], here: Pose) -> list[Pose]:
        """Moves each waypoint far enough inside to stop, and ends the path where a leg would leave that room."""
        room = self._room()
        if room.is_empty:
            return []
        confined: list[Pose] = []
        start = _nearest(room, here)
        for pose in path:
            end = _nearest(room, pose)
            beyond = shapely.LineString([start, end]).difference(_inset(room, -0.05))
            is_cut = beyond.length > 0
            if is_cut:
                end = shapely.get_coordinates(shapely.shortest_line(beyond, shapely.Point(start)))[0]
            confined.append(self.at_allowed_height(Pose.at(np.array([*end, pose.down_m]), pose.yaw_rad)))
            if is_cut:
                break
            start = end
        return confined

    def room_at(self, here: Pose) -> Room:
        """Tells the planner what `confine` would allow."""
        room, low, high = self._room(), *(self.at_allowed_height(replace(here, down_m=far)) for far in (1e6, -1e6))
        if room.is_empty:
            return Room(low.down_m, high.down_m, (0.0,) * _ROOM_DIRECTIONS)
        start, bearings = _nearest(room, here), np.arange(_ROOM_DIRECTIONS) * math.tau / _ROOM_DIRECTIONS
        ends = start + _ROOM_REACH_M * np.column_stack([np.cos(bearings), np.sin(bearings)])
        rays = shapely.linestrings(np.stack(np.broadcast_arrays(start, ends), 1))
        edges = shapely.intersection(rays, _inset(room, -0.05).boundary)
        around_m = np.nan_to_num(shapely.distance(shapely.Point(start), edges), nan=_ROOM_REACH_M)
        return Room(low.down_m, high.down_m, tuple(around_m.round(1).tolist()))

    def _room(self) -> shapely.Geometry:
        drift_m = 0 if self.takeoff_deg else DRIFT_SHARE * self.flown_m
        return _inset(self._area, self._mission.coast_m + math.ceil(2 * drift_m) / 2)

    def _shape(self, zone: Zone, radius_share: float) -> shapely.Geometry:
        given = np.array(zone.corners_m or zone.corners_deg or [zone.centre_m or zone.centre_deg], float)
        if self.takeoff_deg and zone.is_geographic:
            offsets = np.column_stack(pymap3d.geodetic2ned(*given.T, 0 * given[:, 0], *self.takeoff_deg, 0)[:2])
        else:
            offsets = given @ yaw_rotation(self.anchor.yaw_rad)[:2, :2].T
        places = offsets + self.anchor.position[:2]
        if zone.radius_m:
            return shapely.Point(places[0]).buffer(zone.radius_m * radius_share, quad_segs=_CIRCLE_SIDES // 4)
        return shapely.make_valid(shapely.Polygon(places))


@lru_cache(maxsize=8)
def _inset(area: shapely.Geometry, margin_m: float) -> shapely.Geometry:
    return area.buffer(-margin_m)


def _point(pose: Pose) -> shapely.Point:
    return shapely.Point(pose.north_m, pose.east_m)


def _nearest(area: shapely.Geometry, pose: Pose) -> Array:
    return shapely.get_coordinates(shapely.shortest_line(area, _point(pose)))[0]
