"""Foxglove's well-known schemas, and copies of our messages in them. Its frames are east-north-up."""

import base64
import math
from collections.abc import Iterator, Sequence
from typing import Any

from groundstation.logs.events import Event, Level
from groundstation.messages import Briefing, Status, Telemetry
from planner.interface import Pose

Json = dict[str, Any]
TEXT, INTEGER, _NUMBER = {"type": "string"}, {"type": "integer"}, {"type": "number"}
VIDEO_SCHEMA = "foxglove.CompressedVideo"
_POSE_PERIOD_NS = 10**8
_LEVELS = {Level.INFO: 2, Level.WARNING: 3, Level.ALERT: 4}


def record(**properties: Json) -> Json:
    return {"type": "object", "properties": properties}


_TIME = record(sec=INTEGER, nsec=INTEGER) | {"title": "time"}
_POSE = record(position=record(**dict.fromkeys("xyz", _NUMBER)), orientation=record(**dict.fromkeys("xyzw", _NUMBER)))
_PICTURE = record(timestamp=_TIME, frame_id=TEXT, data=TEXT | {"contentEncoding": "base64"}, format=TEXT)
SCHEMAS = {
    VIDEO_SCHEMA: _PICTURE,
    "foxglove.CompressedImage": _PICTURE,
    "foxglove.PoseInFrame": record(timestamp=_TIME, frame_id=TEXT, pose=_POSE),
    "foxglove.PosesInFrame": record(timestamp=_TIME, frame_id=TEXT, poses={"type": "array", "items": _POSE}),
    "foxglove.Log": record(timestamp=_TIME, level=INTEGER, message=TEXT, name=TEXT, file=TEXT, line=INTEGER),
    "foxglove.LocationFix": record(
        timestamp=_TIME,
        frame_id=TEXT,
        latitude=_NUMBER,
        longitude=_NUMBER,
        altitude=_NUMBER,
        position_covariance={"type": "array", "items": _NUMBER},
        position_covariance_type=INTEGER,
    ),
}


def stamp(time_ns: int, frame: str | None = None) -> Json:
    sec, nsec = divmod(time_ns, 10**9)
    return {"timestamp": {"sec": sec, "nsec": nsec}} | ({"frame_id": frame} if frame else {})


def simplified(schema: Json, definitions: Json | None = None) -> Json:
    """Foxglove reads no references, unions, tuples or nested arrays. None and those arrays are left unsaid."""
    definitions = definitions or schema.get("$defs", {})
    if "$ref" in schema:
        return simplified(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        return simplified(schema["anyOf"][0], definitions)
    if schema.get("type") == "object":
        properties = {name: simplified(each, definitions) for name, each in schema.get("properties", {}).items()}
        return record(**{name: each for name, each in properties.items() if each})
    if schema.get("type") == "array":
        items = simplified(schema.get("items") or schema["prefixItems"][0], definitions)
        return {"type": "array", "items": items} if items and items["type"] != "array" else {}
    return {"type": schema["type"]} if "type" in schema else {}


class Mirror:
    def __init__(self) -> None:
        self._posed_ns = 0
        self._path: tuple[Pose, ...] = ()

    def copies(self, message: object, events: Sequence[Event], time_ns: int) -> Iterator[tuple[str, str, Json]]:
        """Each as a topic, a schema's name and the content."""
        for event in events:
            line = {"level": _LEVELS[event.level], "message": event.text, "name": event.kind, "file": "", "line": 0}
            yield "/foxglove/log", "foxglove.Log", stamp(time_ns) | line
        match message:
            case Telemetry() if time_ns - self._posed_ns >= _POSE_PERIOD_NS:
                self._posed_ns = time_ns
                yield "/foxglove/pose", "foxglove.PoseInFrame", stamp(time_ns, "local") | {"pose": _pose(message.pose)}
                if place := message.latitude_longitude_deg:
                    fix = {"latitude": place[0], "longitude": place[1], "altitude": -message.pose.down_m}
                    unknown = {"position_covariance": [0] * 9, "position_covariance_type": 0}
                    yield "/foxglove/location", "foxglove.LocationFix", stamp(time_ns, "local") | fix | unknown
            case Status() if message.path != self._path:
                self._path = message.path
                poses = {"poses": [_pose(pose) for pose in message.path]}
                yield "/foxglove/path", "foxglove.PosesInFrame", stamp(time_ns, "local") | poses
            case Briefing():
                for number, goal in enumerate(message.goals, 1):
                    picture = {"data": base64.b64encode(goal.jpeg).decode(), "format": "jpeg"}
                    yield f"/foxglove/goal_{number}", "foxglove.CompressedImage", stamp(time_ns, "goal") | picture


def _pose(pose: Pose) -> Json:
    """The body's axes are forward, left and up."""
    halves = pose.roll_rad / 2, -pose.pitch_rad / 2, (math.pi / 2 - pose.yaw_rad) / 2
    (cr, cp, cy), (sr, sp, sy) = map(math.cos, halves), map(math.sin, halves)
    orientation = {
        "x": sr * cp * cy - cr * sp * sy,
        "y": cr * sp * cy + sr * cp * sy,
        "z": cr * cp * sy - sr * sp * cy,
        "w": cr * cp * cy + sr * sp * sy,
    }
    parts = {"position": {"x": pose.east_m, "y": pose.north_m, "z": -pose.down_m}, "orientation": orientation}
    return {name: {axis: round(value, 4) for axis, value in part.items()} for name, part in parts.items()}
