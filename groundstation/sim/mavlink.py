"""Puts the stand-in autopilot on MAVLink."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from pymavlink.dialects.v20 import all as mav

from groundstation import px4
from groundstation.link.processes import LOOPBACK
from groundstation.messages import Mode, Setpoint
from groundstation.sim.autopilot import Autopilot
from groundstation.sim.estimator import Origin
from groundstation.sim.telemetry import Telemetry
from groundstation.sim.transfers import FenceTransfer, ParameterTransfer
from groundstation.sim.udp import SYSTEM_ID, UdpLink
from planner.interface import Pose

_FORCE = 21196
_SETPOINT_FIELDS = "x", "y", "z", "vx", "vy", "vz", "afx", "afy", "afz", "yaw"
_IGNORE_BITS = *range(9), 10
_MODE_COMMANDS = {
    mav.MAV_CMD_NAV_LAND: Mode.LAND,
    mav.MAV_CMD_NAV_TAKEOFF: Mode.TAKEOFF,
    mav.MAV_CMD_NAV_RETURN_TO_LAUNCH: Mode.RETURN,
}


class Protocol:
    """Messages in and messages out, with no socket and no clock but the autopilot's."""

    def __init__(self, autopilot: Autopilot, send: Callable[[Any], None], unique_id: int) -> None:
        self._autopilot, self._send = autopilot, send
        self._telemetry = Telemetry(autopilot, send, unique_id)
        self._parameters, self._fence = ParameterTransfer(autopilot, send), FenceTransfer(autopilot, send)

    def receive(self, message: Any) -> None:
        if getattr(message, "target_system", 0) not in (0, SYSTEM_ID):
            return
        match kind := message.get_type():
            case "HEARTBEAT" if message.type == mav.MAV_TYPE_GCS:
                self._autopilot.receive_heartbeat()
            case "SET_POSITION_TARGET_LOCAL_NED" if message.coordinate_frame == mav.MAV_FRAME_LOCAL_NED:
                self._take_setpoint(message)
            case "SET_GPS_GLOBAL_ORIGIN" if not self._autopilot.estimator.origin:
                origin = Origin(message.latitude / 1e7, message.longitude / 1e7, message.altitude / 1000)
                self._autopilot.estimator.origin = origin
                self._telemetry.send(mav.MAVLINK_MSG_ID_GPS_GLOBAL_ORIGIN)
            case "COMMAND_LONG" | "COMMAND_INT":
                station = message.get_srcSystem(), message.get_srcComponent()
                self._send(mav.MAVLink_command_ack_message(message.command, self._obey(message), 0, 0, *station))
            case _ if kind.startswith("PARAM_"):
                self._parameters.receive(message)
            case _ if kind.startswith("MISSION_"):
                self._fence.receive(message)

    def report(self) -> None:
        self._telemetry.send_due()
        self._fence.retry()

    def _take_setpoint(self, message: Any) -> None:
        """What is masked or NaN is not controlled."""
        here = self._autopilot.aircraft.odometry
        given = np.array([getattr(message, name) for name in _SETPOINT_FIELDS])
        used = np.isfinite(given) & [not message.type_mask >> bit & 1 for bit in _IGNORE_BITS]
        if used[:9].any():
            values = np.where(used, given, [*here.position, *[0] * 6, here.yaw_rad])
            pose, motion = Pose.at(values[:3], values[9]), values[3:9].tolist()
            self._autopilot.receive_setpoint(Setpoint(pose=pose, velocity_m_s=motion[:3], acceleration_m_s2=motion[3:]))

    def _obey(self, command: Any) -> int:
        autopilot, refusal = self._autopilot, mav.MAV_RESULT_TEMPORARILY_REJECTED
        first, second, third = (
            value if math.isfinite(value) else 0 for value in (command.param1, command.param2, command.param3)
        )
        match command.command:
            case mav.MAV_CMD_COMPONENT_ARM_DISARM if (first, second) == (0, _FORCE):
                autopilot.kill()
                accepted = True
            case mav.MAV_CMD_COMPONENT_ARM_DISARM:
                accepted = autopilot.request_arming(first == 1)
            case mav.MAV_CMD_DO_SET_MODE:
                mode = px4.mode_from(int(second), int(third))
                accepted = mode is not Mode.OTHER and autopilot.request_mode(mode)
            case number if number in _MODE_COMMANDS:
                accepted = autopilot.request_mode(_MODE_COMMANDS[number])
            case mav.MAV_CMD_SET_MESSAGE_INTERVAL:
                accepted, refusal = self._telemetry.set_interval(first, second), mav.MAV_RESULT_FAILED
            case mav.MAV_CMD_REQUEST_MESSAGE:
                accepted, refusal = self._telemetry.send(first), mav.MAV_RESULT_DENIED
            case _:
                accepted, refusal = False, mav.MAV_RESULT_UNSUPPORTED
        return int(mav.MAV_RESULT_ACCEPTED if accepted else refusal)


class MavlinkPort:
    """The protocol over UDP, to a station on this computer."""

    def __init__(self, autopilot: Autopilot, station_port: int, unique_id: int) -> None:
        self.link = UdpLink((LOOPBACK, station_port))
        self._protocol = Protocol(autopilot, self.link.send_as_autopilot, unique_id)

    def close(self) -> None:
        self.link.close()

    def receive(self) -> None:
        for message in self.link.waiting():
            self._protocol.receive(message)

    def report(self) -> None:
        self._protocol.report()
