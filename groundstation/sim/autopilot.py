"""How PX4 behaves without GPS or a radio: its modes, refusals and failsafes, hazards included."""

import math

from groundstation.messages import Mode, Setpoint
from groundstation.sim.dynamics import STEP_S, Quadrotor
from planner.interface import Pose

_STREAM_LOSS_S = 1.0  # COM_OF_LOSS_T
_DISARM_AFTER_LANDING_S = 2.0
_SINK_M_S = 0.7
_ENDURANCE_S = 1200.0


class Autopilot:
    def __init__(self, aircraft: Quadrotor) -> None:
        self.aircraft = aircraft
        self.time_s = 0.0
        self.armed = False
        self.mode = self.intended_mode = Mode.HOLD
        self.battery_share = 1.0
        self.texts: list[str] = []
        self._setpoint: Setpoint | None = None
        self._setpoint_s = self._airborne_s = -math.inf
        self._descent_from = aircraft.odometry
        self._mode_before_land = Mode.HOLD

    @property
    def in_failsafe(self) -> bool:
        return self.mode is not self.intended_mode

    def receive_setpoint(self, setpoint: Setpoint) -> None:
        self._setpoint, self._setpoint_s = setpoint, self.time_s

    def request_mode(self, mode: Mode) -> bool:
        """Disarmed, an impossible mode is accepted, and arming fails instead."""
        if self.armed and not self._can_fly(mode):
            self.texts.append(f"Switching to {mode.value.title()} is currently not available")
            return False
        if mode is Mode.LAND and self.intended_mode is not Mode.LAND:
            self._mode_before_land = self.intended_mode
        self.intended_mode = mode
        self._switch(mode)
        return True

    def request_arming(self, armed: bool) -> bool:
        allowed = (self.mode is Mode.OFFBOARD and self._can_fly(self.mode)) if armed else self.aircraft.on_ground
        if allowed:
            self.armed, self._airborne_s = armed, self.time_s
        else:
            self.texts.append("Arming denied" if armed else "Disarming denied: not landed")
        return allowed

    def step(self) -> None:
        self.time_s += STEP_S
        if not self.armed:
            self.aircraft.step(None)
            return
        self.battery_share = max(0.0, self.battery_share - STEP_S / _ENDURANCE_S)
        # Offboard comes back by itself as soon as setpoints do. With no radio, Position sinks to the ground.
        self._switch(self.intended_mode if self._can_fly(self.intended_mode) else Mode.POSITION)
        self.aircraft.step(self._setpoint if self.mode is Mode.OFFBOARD else self._descent())
        if self.mode is Mode.OFFBOARD or not (self.aircraft.on_ground or self.aircraft.crashed):
            self._airborne_s = self.time_s
        elif self.time_s - self._airborne_s > _DISARM_AFTER_LANDING_S:
            self.armed = False
            self.request_mode(self._mode_before_land if self.intended_mode is Mode.LAND else self.intended_mode)

    def _can_fly(self, mode: Mode) -> bool:
        return mode is Mode.LAND or (mode is Mode.OFFBOARD and self.time_s - self._setpoint_s < _STREAM_LOSS_S)

    def _switch(self, mode: Mode) -> None:
        if mode is not self.mode:
            self.mode, self._descent_from = mode, self.aircraft.odometry
            if self.in_failsafe:
                self.texts.append("Failsafe activated")

    def _descent(self) -> Setpoint:
        """Land goes back to where it began; Position stays where it comes to rest."""
        here = self.aircraft.odometry
        above = self._descent_from if self.mode is Mode.LAND else here
        target = Pose(above.north_m, above.east_m, here.down_m, self._descent_from.yaw_rad)
        return Setpoint(pose=target, velocity_m_s=(0, 0, _SINK_M_S), acceleration_m_s2=(0, 0, 0))
