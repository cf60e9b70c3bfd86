"""What a navigator sees and what it answers. Metres, seconds, radians, north-east-down."""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Pixels = NDArray[np.uint8]
"""An upright RGB picture, height x width x 3."""
_Angle = TypeVar("_Angle", float, Array)

# Columns are a camera's right, down and forward axes in the body's forward-right-down frame.
_BODY_FROM_CAMERA = np.array([[0.0, 0.0, 1.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]])


def wrap_angle(angle_rad: _Angle) -> _Angle:
    """The same angle within [-pi, pi)."""
    return (angle_rad + math.pi) % math.tau - math.pi


def yaw_rotation(yaw_rad: float) -> Array:
    cos, sin = math.cos(yaw_rad), math.sin(yaw_rad)
    return np.array([[cos, -sin, 0.0], [sin, cos, 0.0], [0.0, 0.0, 1.0]])


@dataclass(frozen=True)
class Waypoint:
    """A place and heading relative to a pose, in its level forward-right-down axes."""

    forward_m: float
    right_m: float
    down_m: float
    turn_rad: float


@dataclass(frozen=True)
class Pose:
    north_m: float
    east_m: float
    down_m: float
    yaw_rad: float = 0.0
    pitch_rad: float = 0.0
    roll_rad: float = 0.0

    @classmethod
    def at(cls, position: Array, yaw_rad: float, pitch_rad: float = 0.0, roll_rad: float = 0.0) -> Self:
        north, east, down = position.tolist()
        return cls(north, east, down, wrap_angle(float(yaw_rad)), float(pitch_rad), float(roll_rad))

    @property
    def position(self) -> Array:
        return np.array([self.north_m, self.east_m, self.down_m], float)

    @property
    def world_from_camera(self) -> Array:
        """Rotation from the axes of a forward-looking camera (right, down, forward) to the world's."""
        cos, sin = math.cos(self.pitch_rad), math.sin(self.pitch_rad)
        pitch = np.array([[cos, 0.0, sin], [0.0, 1.0, 0.0], [-sin, 0.0, cos]])
        cos, sin = math.cos(self.roll_rad), math.sin(self.roll_rad)
        roll = np.array([[1.0, 0.0, 0.0], [0.0, cos, -sin], [0.0, sin, cos]])
        return yaw_rotation(self.yaw_rad) @ pitch @ roll @ _BODY_FROM_CAMERA

    def level(self) -> "Pose":
        return Pose.at(self.position, self.yaw_rad)

    def distance_to(self, other: "Pose") -> float:
        return math.hypot(other.north_m - self.north_m, other.east_m - self.east_m, other.down_m - self.down_m)

    def waypoint_to(self, other: "Pose") -> Waypoint:
        forward, right, down = ((other.position - self.position) @ yaw_rotation(self.yaw_rad)).tolist()
        return Waypoint(forward, right, down, wrap_angle(other.yaw_rad - self.yaw_rad))

    def moved_by(self, waypoint: Waypoint) -> "Pose":
        offset = yaw_rotation(self.yaw_rad) @ [waypoint.forward_m, waypoint.right_m, waypoint.down_m]
        return Pose.at(self.position + offset, self.yaw_rad + waypoint.turn_rad)


@dataclass(frozen=True)
class Lens:
    """A pinhole camera with square pixels, fixed to the body and looking forward."""

    horizontal_fov_rad: float

    def matrix(self, width: int, height: int) -> Array:
        focal = width / 2 / math.tan(self.horizontal_fov_rad / 2)
        return np.array([[focal, 0.0, (width - 1) / 2], [0.0, focal, (height - 1) / 2], [0.0, 0.0, 1.0]])


@dataclass(frozen=True)
class Observation:
    frame: Pixels
    lens: Lens
    odometry: Pose
    """Where the aircraft believed it was when the frame was captured."""


class Verdict(StrEnum):
    FLYING = "flying"
    ARRIVED = "arrived"
    LOST = "lost"


@dataclass(frozen=True)
class Plan:
    verdict: Verdict
    reason: str
    """What the navigator is doing, in words for the pilot."""
    path: tuple[Waypoint, ...] = ()
    """Relative to the observation's odometry. The aircraft comes to rest at its end."""


class Navigator(Protocol):
    """Steers one flight toward one photo."""

    def step(self, observation: Observation) -> Plan: ...
