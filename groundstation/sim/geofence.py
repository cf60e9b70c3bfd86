"""PX4's own fence: the mission items that it was given, as shapes in the local frame."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import shapely
from pymavlink.dialects.v20 import all as mav

from groundstation.sim.estimator import Origin
from planner.interface import Array

_POLYGONS = mav.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_INCLUSION, mav.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_EXCLUSION
_CIRCLES = mav.MAV_CMD_NAV_FENCE_CIRCLE_INCLUSION, mav.MAV_CMD_NAV_FENCE_CIRCLE_EXCLUSION
_INCLUSIONS = _POLYGONS[0], _CIRCLES[0]


class FenceItem(NamedTuple):
    command: int
    size: float
    """A polygon's number of corners, or a circle's radius in metres."""
    latitude_e7: int
    longitude_e7: int

    @property
    def is_valid(self) -> bool:
        smallest = 3 if self.command in _POLYGONS else 0
        return (
            self.command in (*_POLYGONS, *_CIRCLES, mav.MAV_CMD_NAV_FENCE_RETURN_POINT)
            and smallest <= self.size < math.inf
            and abs(self.latitude_e7) <= 90e7
        )


class Geofence:
    """As in PX4, a point must be inside every inclusion and outside every exclusion."""

    def __init__(self, items: Sequence[FenceItem], origin: Origin) -> None:
        points = [origin.to_local(item.latitude_e7 / 1e7, item.longitude_e7 / 1e7) for item in items]
        self._shapes: list[tuple[shapely.Polygon, bool]] = []
        index = 0
        while index < len(items):
            item = items[index]
            corners = points[index : index + (int(item.size) if item.command in _POLYGONS else 1)]
            if item.command in _CIRCLES:
                self._shapes.append((shapely.Point(corners[0]).buffer(item.size, 64), item.command in _INCLUSIONS))
            elif len(corners) >= 3:
                self._shapes.append((shapely.Polygon(corners), item.command in _INCLUSIONS))
            index += len(corners)

    def allows(self, position: Array) -> bool:
        return all(shapely.contains_xy(shape, *position[:2]) == includes for shape, includes in self._shapes)
