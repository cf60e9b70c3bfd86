"""What PX4 knows of its position, and how that goes wrong."""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
import pymap3d
from pymavlink.dialects.v20 import all as mav

from groundstation.sim.dynamics import STEP_S, Quadrotor
from planner.interface import Array

_EARTH = pymap3d.Ellipsoid(6_371_000, 6_371_000)  # PX4 projects onto a sphere.
_FLAG_CLEARS_S, _FLIES_BLIND_S = 0.6, 4.6
_BLIND_DRIFT_M_S2 = np.array([-0.17, -0.13, 0.0])
_JUMP_M, _RESETS_IN_A_JUMP = np.array([2.0, 0.0, 0.0]), 3


class Positioning(Enum):
    GPS = auto()
    ODOMETRY_FRD = auto()
    """Its north is wherever the nose pointed, so an origin gives it no global position."""
    ODOMETRY_NED = auto()


class Origin(NamedTuple):
    """Where the local frame's zero is on the globe."""

    latitude_deg: float = 47.3977
    longitude_deg: float = 8.5456
    altitude_m: float = 489.4

    def to_global(self, position: Array) -> tuple[float, float, float]:
        latitude, longitude, _ = pymap3d.ned2geodetic(*position[:2], 0, *self[:2], 0, _EARTH)
        return float(latitude), float(longitude), self.altitude_m - position[2]

    def to_local(self, latitude_deg: float, longitude_deg: float) -> tuple[float, float]:
        north, east, _ = pymap3d.geodetic2ned(latitude_deg, longitude_deg, 0, *self[:2], 0, _EARTH)
        return float(north), float(east)


class Estimator:
    def __init__(self, aircraft: Quadrotor, positioning: Positioning) -> None:
        self._aircraft, self.positioning = aircraft, positioning
        self.origin = Origin() if positioning is Positioning.GPS else None
        self.resets = 0
        self.velocity_error_m_s = np.zeros(3)
        self._blind_s = -math.inf

    @property
    def velocity_m_s(self) -> Array:
        return self._aircraft.velocity + self.velocity_error_m_s

    @property
    def has_local_position(self) -> bool:
        return self._blind_s < _FLIES_BLIND_S

    @property
    def has_global_position(self) -> bool:
        return self.has_local_position and self.origin is not None and not self.land_flies_away

    @property
    def land_flies_away(self) -> bool:
        """A station can tell: ESTIMATOR_STATUS has POS_HORIZ_ABS (16) and a request for GPS_GLOBAL_ORIGIN is
        answered, yet GLOBAL_POSITION_INT and HOME_POSITION never come. Plain odometry has none of the four; GPS,
        and LOCAL_NED odometry with an origin, have them all. ODOMETRY's frame is LOCAL_NED on every one.
        """
        return self.origin is not None and self.positioning is Positioning.ODOMETRY_FRD

    def flags(self, at_rest: bool) -> int:
        aided, valid = self._blind_s < _FLAG_CLEARS_S, self.has_local_position
        holds = {
            mav.ESTIMATOR_ATTITUDE | mav.ESTIMATOR_VELOCITY_VERT: True,
            mav.ESTIMATOR_POS_VERT_ABS | mav.ESTIMATOR_POS_VERT_AGL: True,
            mav.ESTIMATOR_VELOCITY_HORIZ | mav.ESTIMATOR_POS_HORIZ_REL: valid,
            mav.ESTIMATOR_POS_HORIZ_ABS: valid and self.origin is not None,
            mav.ESTIMATOR_CONST_POS_MODE: at_rest,
            mav.ESTIMATOR_PRED_POS_HORIZ_REL: aided,
            mav.ESTIMATOR_PRED_POS_HORIZ_ABS: aided and self.positioning is Positioning.GPS,
        }
        return sum(bits for bits, held in holds.items() if held)

    def jump(self) -> None:
        self._aircraft.shift_odometry(_JUMP_M)
        self.resets += _RESETS_IN_A_JUMP

    def lose_source(self) -> None:
        """Odometry or GPS ends. The estimate runs on, ever more wrong, from the accelerometers."""
        self._blind_s = max(self._blind_s, 0.0)

    def step(self) -> None:
        self._blind_s += STEP_S
        if self._blind_s > 0:
            self.velocity_error_m_s += _BLIND_DRIFT_M_S2 * STEP_S
            self._aircraft.shift_odometry(self.velocity_error_m_s * STEP_S)
