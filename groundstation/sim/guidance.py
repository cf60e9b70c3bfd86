"""The paths that PX4 flies by itself. A manoeuvre yields one setpoint a step."""

import math
from collections.abc import Iterator

import numpy as np

from groundstation.messages import Setpoint
from groundstation.sim.dynamics import STEP_S, Quadrotor
from planner.interface import Array, Pose

Manoeuvre = Iterator[Setpoint]
_ACCELERATION_M_S2, _JERK_M_S3 = 3.0, 4.0
_APPROACH_GAIN, _VELOCITY_GAIN = 0.6, 2.0
_BRAKING_S = 1.05
_CRUISE_M_S, _CLIMB_M_S, _TAKEOFF_M_S, _SINK_M_S = 5.0, 2.8, 1.3, 0.65
_LANDING_M_S_AT_HEIGHT_M = (0.99, 1.0, 5.0, 10.0), (0.3, _SINK_M_S, _SINK_M_S, 1.5)
SPOOL_UP_S = 3.0
"""How long a real PX4 stays on the ground after arming, however high its setpoint is."""
_CREEP_S, _CREEP_M_S = 1.7, 0.2
_ARRIVED_M = 0.8
_NEAR_HOME_M = _LOW_RETURN_M = 10.0
_SIDEWAYS_M_S = 1.5
_FLYAWAY_M_S = np.array([-4.43, -0.8])  # Toward 0°N 0°E


class Guidance:
    """Smooths the way to a target, starting from the aircraft's own motion. Make one at each change of mode."""

    def __init__(self, aircraft: Quadrotor, velocity_m_s: Array) -> None:
        self._aircraft = aircraft
        self._position, self._yaw_rad = aircraft.odometry.position, aircraft.odometry.yaw_rad
        self._velocity, self._acceleration = velocity_m_s.copy(), np.zeros(3)
        self.target = self._position + self._velocity * _BRAKING_S

    def hold(self, target: Array | None = None) -> Manoeuvre:
        if target is not None:
            self.target = target
        elif self._aircraft.on_ground:
            yield from self.sink()
        while True:
            yield self._advance()

    def take_off(self, height_m: float, to_local_zero: bool) -> Manoeuvre:
        """Ends near the height. With no global position PX4 heads for local (0, 0), and never finishes."""
        for _ in range(round(SPOOL_UP_S / STEP_S) * self._aircraft.on_ground):
            yield self._advance()
        self.target[2] = min(-height_m, self.target[2])
        if to_local_zero:
            self.target[:2] = 0
        for _ in range(round(_CREEP_S / STEP_S) * self._aircraft.on_ground):
            yield self._advance(_SIDEWAYS_M_S, _CREEP_M_S)
        while to_local_zero or self._aircraft.odometry.down_m > self.target[2] + _ARRIVED_M:
            yield self._advance(_SIDEWAYS_M_S, _TAKEOFF_M_S)

    def return_to(self, home: Array, height_m: float) -> Manoeuvre:
        if math.dist(home[:2], self._position[:2]) < _NEAR_HOME_M:
            height_m = min(height_m, _LOW_RETURN_M)
        self.target = np.array([*self._position[:2], min(home[2] - height_m, self._position[2])])
        while self._position[2] > self.target[2] + _ARRIVED_M:
            yield self._advance()
        self.target[:2] = home[:2]
        while math.dist(home[:2], self._position[:2]) > _ARRIVED_M:
            if math.dist(home[:2], self._position[:2]) > _NEAR_HOME_M:
                self._yaw_rad = math.atan2(home[1] - self._position[1], home[0] - self._position[0])
            yield self._advance()
        yield from self._descend()

    def land(self, has_global_position: bool, flies_away: bool) -> Manoeuvre:
        """With no global position it comes down where Land began, after an overshoot if it was moving."""
        if not has_global_position:
            self.target = self._position.copy()
        if flies_away:
            self.target[:2] += 1e6 * _FLYAWAY_M_S
        yield from self._descend(math.hypot(*_FLYAWAY_M_S) if flies_away else _CRUISE_M_S)

    def sink(self) -> Manoeuvre:
        """Position mode with no radio: the missing throttle stick counts as low."""
        while True:
            yield self._advance(sink_m_s=_SINK_M_S)

    def _descend(self, speed_m_s: float = _CRUISE_M_S) -> Manoeuvre:
        while True:
            sink_m_s = float(np.interp(-self._aircraft.pose.down_m, *_LANDING_M_S_AT_HEIGHT_M))
            yield self._advance(speed_m_s, sink_m_s=sink_m_s)

    def _advance(self, speed_m_s: float = _CRUISE_M_S, climb_m_s: float = _CLIMB_M_S, sink_m_s: float = 0) -> Setpoint:
        wanted = _APPROACH_GAIN * (self.target - self._position)
        wanted[:2] = _at_most(wanted[:2], speed_m_s)
        wanted[2] = sink_m_s or max(wanted[2], -climb_m_s)
        acceleration = _at_most(_VELOCITY_GAIN * (wanted - self._velocity), _ACCELERATION_M_S2)
        self._acceleration += _at_most(acceleration - self._acceleration, _JERK_M_S3 * STEP_S)
        self._velocity += self._acceleration * STEP_S
        self._position += self._velocity * STEP_S
        return Setpoint(
            pose=Pose.at(self._position, self._yaw_rad),
            velocity_m_s=self._velocity.tolist(),
            acceleration_m_s2=self._acceleration.tolist(),
        )


def _at_most(vector: Array, length: float) -> Array:
    return vector * min(1.0, length / max(math.hypot(*vector), 1e-9))
