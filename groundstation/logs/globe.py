"""A flight on the globe, as GeoJSON and KML."""

import json
import math
import re
from dataclasses import dataclass
from typing import IO
from xml.etree import ElementTree

import numpy as np
import pymap3d

from groundstation.logs import series
from groundstation.logs.events import Level
from groundstation.logs.reader import FlightLog
from groundstation.logs.streams import places_deg
from groundstation.messages import Status, Telemetry
from planner.errors import InputError
from planner.interface import Array, yaw_rotation

_POINT_PERIOD_S = 0.2
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclass(frozen=True)
class Takeoff:
    """Places a flight that had no GPS."""

    latitude_deg: float
    longitude_deg: float
    heading_deg: float
    """Of the nose as it stood, clockwise from true north."""


@dataclass(frozen=True)
class Feature:
    name: str
    text: str
    points: list[list[float]]
    """Longitude, latitude and the height above takeoff. One is a place, and more are a line."""


def features(log: FlightLog, takeoff: Takeoff | None) -> list[Feature]:
    times_s, track = _track(log, takeoff)
    marks = [
        *((event.time_s, event.text) for event in log.events if event.level is Level.ALERT or event.kind == "goal"),
        (times_s[-1], "Last known position"),
    ]
    line = Feature(log.summary.name, log.summary.sentence, track.tolist() * (2 if len(track) == 1 else 1))
    nearest = [np.abs(times_s - time_s).argmin() for time_s, _ in marks]
    dates = [log.date_at(time_s).isoformat(timespec="seconds") for time_s, _ in marks]
    return [
        line,
        *(Feature(name, date, [track[at].tolist()]) for (_, name), date, at in zip(marks, dates, nearest, strict=True)),
    ]


def write_geojson(found: list[Feature], file: IO[bytes]) -> None:
    """GeoJSON's third coordinate is above the ellipsoid, which the log does not know. So heights are a property."""

    def described(feature: Feature) -> dict[str, object]:
        places, heights_m = [point[:2] for point in feature.points], [point[2] for point in feature.points]
        is_line = len(places) > 1
        properties = {"name": feature.name, "description": feature.text}
        return {
            "type": "Feature",
            "geometry": {"type": "LineString" if is_line else "Point", "coordinates": places if is_line else places[0]},
            "properties": properties | {"height_above_takeoff_m": heights_m if is_line else heights_m[0]},
        }

    file.write(json.dumps({"type": "FeatureCollection", "features": list(map(described, found))}).encode())


def write_kml(found: list[Feature], file: IO[bytes]) -> None:
    """Viewers show a description as HTML, so users' words go only into names and plain data."""

    def add(parent: ElementTree.Element, tag: str, text: str = "", **attributes: str) -> ElementTree.Element:
        element = ElementTree.SubElement(parent, tag, attributes)
        element.text = _NOT_XML.sub("", text).replace("<", "\u2039").replace(">", "\u203a")
        return element

    root = ElementTree.Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    add(document := add(root, "Document"), "name", found[0].name)
    for feature in found:
        add(mark := add(document, "Placemark"), "name", feature.name)
        add(add(add(mark, "ExtendedData"), "Data", name="about"), "value", feature.text)
        add(
            shape := add(mark, "LineString" if len(feature.points) > 1 else "Point"), "altitudeMode", "relativeToGround"
        )
        add(shape, "coordinates", " ".join("{:.7f},{:.7f},{:.2f}".format(*point) for point in feature.points))
    ElementTree.ElementTree(root).write(file, "utf-8", xml_declaration=True)


def _track(log: FlightLog, takeoff: Takeoff | None) -> tuple[Array, Array]:
    columns = log.stream(Telemetry).columns("time_s", *series.POSITION)
    times_s, (latitude, longitude) = columns[0], places_deg(log.stream(Telemetry))
    status = log.stream(Status).at(sum(log.armed[0]) / 2 if log.armed else log.length_s)
    if takeoff and status and status.takeoff:
        turn = yaw_rotation(math.radians(takeoff.heading_deg) - status.takeoff.yaw_rad)
        north, east, down = turn @ (columns[1:] - status.takeoff.position[:, None])
        latitude, longitude, _ = pymap3d.ned2geodetic(north, east, down, takeoff.latitude_deg, takeoff.longitude_deg, 0)
    elif takeoff:
        raise InputError(f"{log.path} does not show the takeoff, so the track cannot be placed by it.")
    if not len(known := np.flatnonzero(np.isfinite(latitude + longitude))):
        raise InputError(
            f"{log.path} has no GPS positions. To place its track on the globe, give where the aircraft stood "
            "and which way it faced: --takeoff LAT,LON,HEADING."
        )
    _, firsts = np.unique(times_s[known] // _POINT_PERIOD_S, return_index=True)
    kept = np.union1d(known[firsts], known[-1:])
    height_m = np.nan_to_num(series.read(log, "height")[1]).round(2)
    return times_s[kept], np.column_stack([longitude.round(7), latitude.round(7), height_m])[kept]
