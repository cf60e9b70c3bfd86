"""Puts the stand-in autopilot on MAVLink over UDP. It uses pymavlink, an independent check on MAVSDK."""

import contextlib
import math
import socket
from collections.abc import Callable
from typing import Any

from pymavlink.dialects.v20 import all as mav
from pymavlink.quaternion import QuaternionBase

from groundstation import px4
from groundstation.link.processes import LOOPBACK
from groundstation.messages import Mode, Setpoint
from groundstation.sim.autopilot import Autopilot
from planner.interface import Pose

_ESTIMATOR_FLAGS = 47 | px4.POSITION_AIDED_FLAG
_POSITION_IGNORED, _VELOCITY_IGNORED, _ACCELERATION_IGNORED = 1, 8, 64


class MavlinkPort:
    def __init__(self, autopilot: Autopilot, station_port: int, unique_id: int) -> None:
        self._autopilot, self._station, self._unique_id = autopilot, (LOOPBACK, station_port), unique_id
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind((LOOPBACK, 0))
        self._socket.setblocking(False)
        self._mav = mav.MAVLink(self, srcSystem=1, srcComponent=1)
        self._mav.robust_parsing = True
        # Each sender with its period, at first that of PX4's normal link.
        streams: dict[int, tuple[Callable[[], None], float]] = {
            mav.MAVLINK_MSG_ID_HEARTBEAT: (self._heartbeat, 1.0),
            mav.MAVLINK_MSG_ID_SYS_STATUS: (self._system_status, 1.0),
            mav.MAVLINK_MSG_ID_LOCAL_POSITION_NED: (self._position, 1.0),
            mav.MAVLINK_MSG_ID_ATTITUDE: (self._attitude, 1 / 15),
            mav.MAVLINK_MSG_ID_CURRENT_MODE: (self._current_mode, 2.0),
            mav.MAVLINK_MSG_ID_ESTIMATOR_STATUS: (self._estimator_status, 2.0),
            mav.MAVLINK_MSG_ID_ODOMETRY: (self._odometry, math.inf),
            mav.MAVLINK_MSG_ID_AUTOPILOT_VERSION: (self._version, math.inf),
        }
        self._senders = {key: sender for key, (sender, _) in streams.items()}
        self._periods_s = {key: period_s for key, (_, period_s) in streams.items()}
        self._sent_s = dict.fromkeys(streams, -10.0)

    def close(self) -> None:
        self._socket.close()

    def write(self, packet: bytes) -> None:
        with contextlib.suppress(OSError):
            self._socket.sendto(packet, self._station)

    def receive(self) -> None:
        # Windows reports a station that is not listening yet as a reset.
        with contextlib.suppress(BlockingIOError, ConnectionResetError):
            while True:
                for message in self._mav.parse_buffer(self._socket.recv(65536)) or ():
                    if message.get_type() == "SET_POSITION_TARGET_LOCAL_NED":
                        self._take_setpoint(message)
                    elif message.get_type() == "COMMAND_LONG":
                        result = self._obey(message)
                        self._mav.command_ack_send(
                            message.command, result, 0, 0, message.get_srcSystem(), message.get_srcComponent()
                        )

    def report(self) -> None:
        now_s = self._autopilot.time_s
        for key, period_s in self._periods_s.items():
            if now_s - self._sent_s[key] >= period_s:
                self._sent_s[key] = max(self._sent_s[key] + period_s, now_s - period_s / 2)
                self._senders[key]()
        while self._autopilot.texts:
            self._mav.statustext_send(mav.MAV_SEVERITY_CRITICAL, self._autopilot.texts.pop(0).encode()[:50])

    def _take_setpoint(self, message: Any) -> None:
        def unless(ignored: int, *values: float) -> Any:
            return (0, 0, 0) if message.type_mask & ignored else values

        if message.coordinate_frame == mav.MAV_FRAME_LOCAL_NED and not message.type_mask & _POSITION_IGNORED:
            setpoint = Setpoint(
                pose=Pose(message.x, message.y, message.z, message.yaw),
                velocity_m_s=unless(_VELOCITY_IGNORED, message.vx, message.vy, message.vz),
                acceleration_m_s2=unless(_ACCELERATION_IGNORED, message.afx, message.afy, message.afz),
            )
            self._autopilot.receive_setpoint(setpoint)

    def _obey(self, command: Any) -> int:
        accepted = True
        match command.command:
            case mav.MAV_CMD_COMPONENT_ARM_DISARM:
                accepted = self._autopilot.request_arming(command.param1 == 1)
            case mav.MAV_CMD_DO_SET_MODE:
                sub_mode = 0 if math.isnan(command.param3) else int(command.param3)
                mode = px4.mode_from(int(command.param2), sub_mode)
                accepted = mode is not Mode.OTHER and self._autopilot.request_mode(mode)
            case mav.MAV_CMD_NAV_LAND:
                accepted = self._autopilot.request_mode(Mode.LAND)
            case mav.MAV_CMD_SET_MESSAGE_INTERVAL if command.param1 in self._senders and command.param2:
                self._periods_s[command.param1] = command.param2 / 1e6 if command.param2 > 0 else math.inf
            case mav.MAV_CMD_REQUEST_MESSAGE if command.param1 in self._senders:
                self._senders[command.param1]()
            case _:
                return int(mav.MAV_RESULT_UNSUPPORTED)
        return int(mav.MAV_RESULT_ACCEPTED if accepted else mav.MAV_RESULT_TEMPORARILY_REJECTED)

    @property
    def _boot_ms(self) -> int:
        return round(self._autopilot.time_s * 1000)

    def _heartbeat(self) -> None:
        autopilot = self._autopilot
        base_mode = mav.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED | mav.MAV_MODE_FLAG_SAFETY_ARMED * autopilot.armed
        state = mav.MAV_STATE_ACTIVE if autopilot.armed else mav.MAV_STATE_STANDBY
        self._mav.heartbeat_send(
            mav.MAV_TYPE_QUADROTOR,
            mav.MAV_AUTOPILOT_PX4,
            base_mode,
            px4.custom_mode(autopilot.mode),
            mav.MAV_STATE_CRITICAL if autopilot.in_failsafe else state,
        )

    def _current_mode(self) -> None:
        self._mav.current_mode_send(0, *map(px4.custom_mode, (self._autopilot.mode, self._autopilot.intended_mode)))

    def _system_status(self) -> None:
        sensors = (
            mav.MAV_SYS_STATUS_SENSOR_3D_GYRO | mav.MAV_SYS_STATUS_SENSOR_3D_ACCEL | mav.MAV_SYS_STATUS_PREARM_CHECK
        )
        share = self._autopilot.battery_share
        millivolts = round(14400 + 2400 * share)
        self._mav.sys_status_send(sensors, sensors, sensors, 100, millivolts, -1, round(100 * share), 0, 0, 0, 0, 0, 0)

    def _position(self) -> None:
        aircraft = self._autopilot.aircraft
        self._mav.local_position_ned_send(self._boot_ms, *aircraft.odometry.position, *aircraft.velocity)

    def _attitude(self) -> None:
        pose = self._autopilot.aircraft.odometry
        self._mav.attitude_send(self._boot_ms, pose.roll_rad, pose.pitch_rad, pose.yaw_rad, *[math.nan] * 3)

    def _estimator_status(self) -> None:
        self._mav.estimator_status_send(self._boot_ms * 1000, _ESTIMATOR_FLAGS, *[math.nan] * 8)

    def _odometry(self) -> None:
        aircraft, frame, unknown = self._autopilot.aircraft, mav.MAV_FRAME_LOCAL_NED, [math.nan] * 21
        pose = aircraft.odometry
        attitude = QuaternionBase([pose.roll_rad, pose.pitch_rad, pose.yaw_rad]).q
        motion = *pose.position, attitude, *aircraft.velocity, *unknown[:3]
        self._mav.odometry_send(self._boot_ms * 1000, frame, frame, *motion, unknown, unknown)

    def _version(self) -> None:
        capabilities, unnamed = mav.MAV_PROTOCOL_CAPABILITY_MAVLINK2, [0] * 8
        self._mav.autopilot_version_send(
            capabilities, 0x011000FF, 0, 0, 0, unnamed, unnamed, unnamed, 0, 0, self._unique_id
        )
