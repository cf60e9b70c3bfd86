"""Adds a fence file to a mission's fence. Where a zone must change to fit, the allowed area only shrinks."""

from collections.abc import Iterator

import shapely
from pydantic import ValidationError
from shapely.ops import split

from groundstation.mission.fences.reading import FenceFile
from groundstation.mission.fences.shapes import Shape
from groundstation.mission.globe import Degrees, metres_between, unwrapped
from groundstation.mission.schema import MAX_ZONE_CORNERS, MAX_ZONE_RADIUS_M, MAX_ZONES, Fence, Zone
from planner.errors import InputError

_REACH_M = 10_000
"""Twice the longest flight that a mission may ask for."""
_DEGREE_M = 111_320
_LONGEST_SIDE_DEG = 0.05
"""A side that is straight in degrees bends on the ground: by half a metre at this length."""


def with_file(fence: Fence, file: FenceFile, place: Degrees | None = None) -> tuple[Fence, list[str]]:
    """Also returns all that the pilot must be told. `place` is where they will fly, for files that cover more."""
    told = list(file.warnings)
    site = file.keep_in
    if len(file.sites) > 1:
        site = (place and file.site_at(place)) or []
        if not site:
            raise InputError("The file has several flying areas. Go to yours on the map, and import it again.")
        told.append(f"Only the flying area {site[0].label.name!r}, at the map's centre, is taken.")
    keep_out = file.keep_out
    if len(keep_out) + len(fence.keep_out) > MAX_ZONES:
        keep_out = _within_reach(keep_out, place, told)

    inside = [zone for shape in site for zone in _zones(shape, shapely.Polygon(shape.area.exterior), -1, told)]
    holes = [Shape(shape.label, shapely.Polygon(ring)) for shape in site for ring in shape.area.interiors]
    outside = [zone for shape in [*holes, *keep_out] for zone in _zones(shape, shape.area, 1, told)]
    zones = {
        "keep_in": tuple(dict.fromkeys([*fence.keep_in, *inside])),
        "keep_out": tuple(dict.fromkeys([*fence.keep_out, *outside])),
    }
    if max(map(len, zones.values())) > MAX_ZONES:
        raise InputError(f"A mission holds {MAX_ZONES} zones of each kind, and this would make more. Nothing is added.")
    if inside and set(fence.keep_in) - set(inside):
        told.append("The mission already has a keep-in zone. The aircraft must be inside old and new alike.")
    return fence.model_copy(update=zones | _heights(fence, site, told)), list(dict.fromkeys(told))


def _within_reach(shapes: list[Shape], place: Degrees | None, told: list[str]) -> list[Shape]:
    if place is None:
        raise InputError(
            f"The file has {len(shapes):,} keep-out zones, and a mission holds {MAX_ZONES}. Centre the map on your "
            "field and import it again, to take those near it."
        )

    def distance_m(shape: Shape) -> float:
        here = shapely.Point(unwrapped(place[1], shape.area.bounds[0]), place[0])
        longitude, latitude = shapely.shortest_line(shape.area, here).coords[0]
        return metres_between(place, (latitude, longitude))

    # What is nearest in degrees is not quite nearest in metres, hence the margin.
    near = [shape for shape in shapes if distance_m(shape) < 2 * _REACH_M]
    told.append(
        f"Left out: {len(shapes) - len(near):,} keep-out zones that are over {_REACH_M // 1000} km from "
        f"{place[0]:.5f}, {place[1]:.5f}. Import the file again to fly elsewhere."
    )
    return near


def _heights(fence: Fence, site: list[Shape], told: list[str]) -> dict[str, float]:
    """A file can only tighten them."""
    limits = {"floor_m": fence.floor_m, "ceiling_m": fence.ceiling_m}
    for shape in site:
        for key, tighter, height in [("floor_m", max, shape.label.floor), ("ceiling_m", min, shape.label.ceiling)]:
            if height and height.above_ground_m is not None:
                limits[key] = tighter(limits[key], height.above_ground_m)
                told.append(
                    f"{shape.label.name!r} says {height.stated!r}, read as {height.above_ground_m:g} m. "
                    f"The mission's {key.removesuffix('_m')} is {limits[key]:g} m above the takeoff point."
                )
    if limits["floor_m"] >= limits["ceiling_m"]:
        raise InputError(
            "With this file the floor would be {floor_m:g} m and the ceiling {ceiling_m:g} m.".format(**limits)
        )
    return limits


def _zones(shape: Shape, area: shapely.Polygon, outward: int, told: list[str]) -> Iterator[Zone]:
    """`outward` is the safe way to move an edge: 1 for keep-out, -1 for keep-in."""
    name = shape.label.name
    try:
        if shape.circle and shape.circle[1] <= MAX_ZONE_RADIUS_M:
            yield Zone(centre_deg=shape.circle[0], radius_m=shape.circle[1])
            return
        for part in _without_holes(area.segmentize(_LONGEST_SIDE_DEG) if outward > 0 else area):
            fitted, step_deg = shapely.remove_repeated_points(part), 0.1 / _DEGREE_M
            while len(fitted.exterior.coords) - 1 > MAX_ZONE_CORNERS:
                step_deg *= 2
                moved = part.simplify(step_deg / 4).buffer(outward * step_deg * 1.5, join_style="mitre")
                if moved.is_empty or moved.geom_type != "Polygon":
                    raise InputError(f"{name!r} is too intricate to draw with {MAX_ZONE_CORNERS} corners.")
                fitted = shapely.Polygon(moved.exterior).simplify(step_deg)
            if len(part.exterior.coords) - 1 > MAX_ZONE_CORNERS:
                told.append(
                    f"{name!r} is redrawn with fewer corners: its edge moves about {2 * step_deg * _DEGREE_M:.1f} m "
                    "to the safe side."
                )
            yield Zone(corners_deg=tuple((y, unwrapped(x, 0)) for x, y in fitted.exterior.coords[:-1]))
    except ValidationError as error:
        raise InputError(f"{name!r} cannot be a mission's zone: {error.errors()[0]['msg']}.") from error


def _without_holes(area: shapely.Polygon) -> Iterator[shapely.Polygon]:
    """Pieces that make up the same area."""
    if len(area.interiors) > MAX_ZONES:
        raise InputError(f"A keep-out zone has more than {MAX_ZONES} holes.")
    if not area.interiors:
        yield area
        return
    through = shapely.Polygon(area.interiors[0]).representative_point().x
    for piece in split(area, shapely.LineString([(through, -91), (through, 91)])).geoms:
        yield from _without_holes(piece)
