"""Places on the globe, and the flat map round one of them."""

import math
import re
from dataclasses import dataclass
from typing import Any

import pymap3d

from planner.errors import InputError

Degrees = tuple[float, float]
"""Latitude, longitude."""
_RADIUS_M, _ECCENTRICITY_SQUARED = 6_378_137.0, 0.006_694_379_99
_MERCATOR_LIMIT_DEG = 85.051_128_78


def parse_place(text: str) -> Degrees:
    """As maps give them to copy: "47.3977, 8.5456" or "47.3977° N, 8.5456° E"."""
    number = r"([-+]?\d{1,3}(?:\.\d+)?)\s*°?\s*"
    found = re.fullmatch(
        rf"\(?{number}([NS]?)\s*[,; ]\s*{number}([EW]?)\)?", " ".join(text.upper().split()).replace("\u2212", "-")
    )
    if not found or abs(float(found[1])) > 90 or abs(float(found[3])) > 180:
        raise InputError(
            f"{text[:60]!r} is not a place. Give latitude and longitude in degrees, as in 47.3977, 8.5456."
        )
    latitude, longitude = (
        -abs(float(value)) if side in ("S", "W") else float(value)
        for value, side in (found.group(1, 2), found.group(3, 4))
    )
    return latitude, longitude


def unwrapped(longitude_deg: Any, near_deg: float) -> Any:
    """The same longitude, or array of them, within 180 degrees of `near_deg`."""
    return longitude_deg - 360 * ((longitude_deg - near_deg + 180) // 360)


def metres_between(one: Degrees, other: Degrees) -> float:
    """In a straight line, which is within a centimetre of the way over the ground for 20 km."""
    return math.dist(pymap3d.geodetic2ecef(*one, 0), pymap3d.geodetic2ecef(*other, 0))


def world_share(place: Degrees) -> tuple[float, float]:
    """How far right and down a place is on the Web Mercator square, from 0 to 1."""
    latitude = math.radians(max(-_MERCATOR_LIMIT_DEG, min(place[0], _MERCATOR_LIMIT_DEG)))
    return (place[1] + 180) / 360, 0.5 - math.asinh(math.tan(latitude)) / math.tau


def place_of_share(right: float, down: float) -> Degrees:
    return math.degrees(math.atan(math.sinh((0.5 - max(0, min(down, 1))) * math.tau))), right * 360 - 180


@dataclass(frozen=True)
class Projection:
    """Web Mercator, so that tiles stay square, scaled to be true metres east and north near `origin`."""

    origin: Degrees

    @property
    def world_m(self) -> tuple[float, float]:
        """The width and height of the Mercator square."""
        latitude = math.radians(self.origin[0])
        flattening = 1 - _ECCENTRICITY_SQUARED * math.sin(latitude) ** 2
        width_m = math.tau * _RADIUS_M * max(math.cos(latitude), 0.01) / math.sqrt(flattening)
        return width_m, width_m * (1 - _ECCENTRICITY_SQUARED) / flattening

    def east_north(self, place: Degrees) -> tuple[float, float]:
        (left, top), (width_m, height_m) = world_share(self.origin), self.world_m
        right, down = world_share((place[0], unwrapped(place[1], self.origin[1])))
        return (right - left) * width_m, (top - down) * height_m

    def share(self, east_m: float, north_m: float) -> tuple[float, float]:
        (left, top), (width_m, height_m) = world_share(self.origin), self.world_m
        return left + east_m / width_m, top - north_m / height_m

    def place(self, east_m: float, north_m: float) -> Degrees:
        latitude, longitude = place_of_share(*self.share(east_m, north_m))
        return latitude, unwrapped(longitude, 0)

    def stretch(self, latitude_deg: float) -> float:
        """How many of the map's metres a true metre takes there."""
        return math.cos(math.radians(self.origin[0])) / max(math.cos(math.radians(latitude_deg)), 0.01)
