"""A fence's zones as shapes on the canvas, and back. With no projection, x is metres right and y is metres forward."""

import math
from dataclasses import dataclass, replace

import numpy as np
import shapely
from pydantic import ValidationError

from groundstation.flight.airspace import DEFAULT_RADIUS_M
from groundstation.mission.globe import Projection
from groundstation.mission.schema import MAX_ZONE_CORNERS, MAX_ZONES, Fence, Zone
from planner.errors import InputError
from planner.interface import Array

_TURN = np.linspace(0, math.tau, 97)
_UNIT_CIRCLE = np.column_stack([np.cos(_TURN), np.sin(_TURN)])


@dataclass(frozen=True, eq=False)
class Outline:
    keeps_in: bool
    handles: Array
    """A polygon's corners, or a circle's centre and a point on its rim."""
    is_circle: bool = False
    zone: Zone | None = None
    """The one in the fence that it stands for."""

    @property
    def radius(self) -> float:
        return math.dist(*self.handles)

    @property
    def ring(self) -> Array:
        if self.is_circle:
            return self.handles[0] + self.radius * _UNIT_CIRCLE
        return np.vstack([self.handles, self.handles[:1]])

    @property
    def area(self) -> shapely.Geometry:
        return shapely.make_valid(shapely.Polygon(self.ring), method="structure", keep_collapsed=False)

    @property
    def midpoints(self) -> Array:
        return np.empty((0, 2)) if self.is_circle else (self.ring[:-1] + self.ring[1:]) / 2

    def moved(self, by: Array) -> "Outline":
        return replace(self, handles=self.handles + by)

    def with_handle(self, index: int, place: Array) -> "Outline":
        if self.is_circle and index == 0:
            return self.moved(place - self.handles[0])
        handles = self.handles.copy()
        handles[index] = place
        return replace(self, handles=handles)


def outlines_of(fence: Fence, projection: Projection | None) -> list[Outline]:
    """Of the zones in degrees, given a projection, and otherwise of those in metres."""
    return [
        _outline(zone, keeps_in, projection)
        for keeps_in, zones in [(True, fence.keep_in), (False, fence.keep_out)]
        for zone in zones
        if zone.is_geographic == bool(projection)
    ]


def takeoff_circle(fence: Fence, takeoff: Array) -> Outline | None:
    radius_m = fence.radius_m or (None if fence.keep_in else DEFAULT_RADIUS_M)
    return Outline(True, takeoff + np.array([(0, 0), (radius_m, 0)]), is_circle=True) if radius_m else None


def allowed_area(outlines: list[Outline], everywhere: shapely.Geometry) -> shapely.Geometry:
    inside = shapely.intersection_all([everywhere, *(each.area for each in outlines if each.keeps_in)])
    return inside.difference(shapely.union_all([each.area for each in outlines if not each.keeps_in]))


def edited(fence: Fence, old: Outline | None, new: Outline | None, projection: Projection | None) -> Fence:
    """Adds, replaces or removes one zone. The others keep their exact numbers and their order."""
    zones = {True: list(fence.keep_in), False: list(fence.keep_out)}
    position = MAX_ZONES
    if old and old.zone:
        position = zones[old.keeps_in].index(old.zone)
        del zones[old.keeps_in][position]
    if new:
        is_unmoved = old and new.handles is old.handles
        zones[new.keeps_in].insert(position, new.zone if is_unmoved and new.zone else zone_of(new, projection))
        if len(zones[new.keeps_in]) > MAX_ZONES:
            raise InputError(f"A mission holds {MAX_ZONES} zones of each kind.")
    return fence.model_copy(update={"keep_in": tuple(zones[True]), "keep_out": tuple(zones[False])})


def zone_of(outline: Outline, projection: Projection | None) -> Zone:
    if projection:
        places = [np.round(projection.place(*handle), 7).tolist() for handle in outline.handles]
    else:
        places = outline.handles[:, ::-1].round(2).tolist()
    unit = "deg" if projection else "m"
    try:
        if outline.is_circle:
            radius_m = outline.radius / (projection.stretch(places[0][0]) if projection else 1)
            return Zone.model_validate({f"centre_{unit}": places[0], "radius_m": round(radius_m, 2)})
        return Zone.model_validate({f"corners_{unit}": places})
    except ValidationError as error:
        problem = error.errors()[0]
        words = {
            "radius_m": "A circle's radius must be between 0.5 m and 10 km.",
            "too_short": "A polygon needs three corners.",
            "too_long": f"A polygon may have {MAX_ZONE_CORNERS} corners.",
            "value_error": "A polygon's sides must not cross.",
        }
        cause = "radius_m" if "radius_m" in problem["loc"] else problem["type"]
        raise InputError(words.get(cause, "A zone must lie within 10 km of the takeoff point.")) from error


def _outline(zone: Zone, keeps_in: bool, projection: Projection | None) -> Outline:
    given = np.array(zone.corners_m or zone.corners_deg or [zone.centre_m or zone.centre_deg], float)
    handles = np.array([projection.east_north(place) for place in given]) if projection else given[:, ::-1]
    if zone.radius_m:
        radius = zone.radius_m * (projection.stretch(given[0, 0]) if projection else 1)
        handles = handles + np.array([(0, 0), (radius, 0)])
    return Outline(keeps_in, handles, bool(zone.radius_m), zone)
