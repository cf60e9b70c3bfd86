"""What the stand-in reports over MAVLink, and how often."""

import math
from collections.abc import Callable
from typing import Any

from pymavlink.dialects.v20 import all as mav
from pymavlink.quaternion import QuaternionBase

from groundstation import px4
from groundstation.messages import Mode
from groundstation.sim.autopilot import Autopilot
from groundstation.sim.estimator import Origin, Positioning
from planner.interface import Array

_TEXT_CHUNK = 50
_RC_CHANNELS = 8
_UNKNOWN = math.nan


class Telemetry:
    """A message that PX4 has no data for is None, and is not sent."""

    def __init__(self, autopilot: Autopilot, send: Callable[[Any], None], unique_id: int) -> None:
        self._autopilot, self._estimator, self._send, self._unique_id = autopilot, autopilot.estimator, send, unique_id
        # Each message with its period, at first that of PX4's normal link.
        streams: dict[int, tuple[Callable[[], Any], float]] = {
            mav.MAVLINK_MSG_ID_HEARTBEAT: (self._heartbeat, 1.0),
            mav.MAVLINK_MSG_ID_SYS_STATUS: (self._system_status, 1.0),
            mav.MAVLINK_MSG_ID_EXTENDED_SYS_STATE: (self._landed_state, 1.0),
            mav.MAVLINK_MSG_ID_LOCAL_POSITION_NED: (self._position, 1.0),
            mav.MAVLINK_MSG_ID_ATTITUDE: (self._attitude, 1 / 15),
            mav.MAVLINK_MSG_ID_CURRENT_MODE: (self._current_mode, 2.0),
            mav.MAVLINK_MSG_ID_ESTIMATOR_STATUS: (self._estimator_status, 2.0),
            mav.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: (self._global_position, 0.2),
            mav.MAVLINK_MSG_ID_HOME_POSITION: (self._home, 2.0),
            mav.MAVLINK_MSG_ID_RC_CHANNELS: (self._radio, 0.2),
            mav.MAVLINK_MSG_ID_GPS_GLOBAL_ORIGIN: (self._origin, math.inf),
            mav.MAVLINK_MSG_ID_ODOMETRY: (self._odometry, math.inf),
            mav.MAVLINK_MSG_ID_AUTOPILOT_VERSION: (self._version, math.inf),
        }
        self._makers = {key: maker for key, (maker, _) in streams.items()}
        self._usual_periods_s = {key: period_s for key, (_, period_s) in streams.items()}
        self._periods_s = dict(self._usual_periods_s)
        self._sent_s = dict.fromkeys(streams, -10.0)
        self._long_texts = 0

    def set_interval(self, message_id: float, interval_us: float) -> bool:
        if message_id not in self._makers:
            return False
        key = int(message_id)
        self._periods_s[key] = math.inf if interval_us < 0 else interval_us / 1e6 or self._usual_periods_s[key]
        return True

    def send(self, message_id: float) -> bool:
        if message := message_id in self._makers and self._makers[int(message_id)]():
            self._send(message)
        return bool(message)

    def send_due(self) -> None:
        now_s = self._autopilot.time_s
        for key, period_s in self._periods_s.items():
            if now_s - self._sent_s[key] >= period_s:
                self._sent_s[key] = max(self._sent_s[key] + period_s, now_s - period_s / 2)
                self.send(key)
        while self._autopilot.texts:
            self._say(*self._autopilot.texts.pop(0))

    def _say(self, words: str, is_warning: bool) -> None:
        severity = mav.MAV_SEVERITY_CRITICAL if is_warning else mav.MAV_SEVERITY_INFO
        is_long = len(words) >= _TEXT_CHUNK
        self._long_texts += is_long
        for number, start in enumerate(range(0, len(words) + 1, _TEXT_CHUNK)):
            chunk = words[start : start + _TEXT_CHUNK].encode()
            self._send(mav.MAVLink_statustext_message(severity, chunk, self._long_texts % 65536 * is_long, number))

    @property
    def _boot_ms(self) -> int:
        return round(self._autopilot.time_s * 1000)

    def _heartbeat(self) -> Any:
        autopilot = self._autopilot
        base_mode = mav.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED | mav.MAV_MODE_FLAG_SAFETY_ARMED * autopilot.armed
        if autopilot.armed:
            state = mav.MAV_STATE_CRITICAL if autopilot.in_failsafe else mav.MAV_STATE_ACTIVE
        else:
            state = mav.MAV_STATE_STANDBY if autopilot.can_fly(autopilot.mode) else mav.MAV_STATE_UNINIT
        mode = px4.custom_mode(autopilot.mode)
        return mav.MAVLink_heartbeat_message(mav.MAV_TYPE_QUADROTOR, mav.MAV_AUTOPILOT_PX4, base_mode, mode, state, 3)

    def _current_mode(self) -> Any:
        modes = self._autopilot.mode, self._autopilot.intended_mode
        return mav.MAVLink_current_mode_message(0, *map(px4.custom_mode, modes))

    def _system_status(self) -> Any:
        autopilot = self._autopilot
        present = mav.MAV_SYS_STATUS_SENSOR_3D_GYRO | mav.MAV_SYS_STATUS_SENSOR_3D_ACCEL
        present |= mav.MAV_SYS_STATUS_SENSOR_3D_MAG | mav.MAV_SYS_STATUS_SENSOR_BATTERY
        present |= mav.MAV_SYS_STATUS_SENSOR_GPS * (self._estimator.positioning is Positioning.GPS)
        present |= mav.MAV_SYS_STATUS_SENSOR_RC_RECEIVER * autopilot.has_radio
        # PX4 calls a receiver healthy even when there is none.
        enabled = present | mav.MAV_SYS_STATUS_SENSOR_RC_RECEIVER
        healthy = enabled | mav.MAV_SYS_STATUS_PREARM_CHECK * (autopilot.armed or autopilot.can_fly(autopilot.mode))
        battery = round(14400 + 2400 * autopilot.battery_share), -1, round(100 * autopilot.battery_share)
        return mav.MAVLink_sys_status_message(present, enabled, healthy, 100, *battery, *[0] * 6)

    def _landed_state(self) -> Any:
        flying = {Mode.TAKEOFF: mav.MAV_LANDED_STATE_TAKEOFF, Mode.LAND: mav.MAV_LANDED_STATE_LANDING}
        state = flying.get(self._autopilot.mode, mav.MAV_LANDED_STATE_IN_AIR)
        return mav.MAVLink_extended_sys_state_message(
            0, mav.MAV_LANDED_STATE_ON_GROUND if self._autopilot.landed else state
        )

    def _radio(self) -> Any:
        pulses_us = [1500] * _RC_CHANNELS + [65535] * (18 - _RC_CHANNELS)
        message = mav.MAVLink_rc_channels_message(self._boot_ms, _RC_CHANNELS, *pulses_us, 200)
        return message if self._autopilot.has_radio else None

    def _position(self) -> Any:
        position = self._autopilot.aircraft.odometry.position
        return mav.MAVLink_local_position_ned_message(self._boot_ms, *position, *self._estimator.velocity_m_s)

    def _attitude(self) -> Any:
        pose = self._autopilot.aircraft.odometry
        return mav.MAVLink_attitude_message(self._boot_ms, pose.roll_rad, pose.pitch_rad, pose.yaw_rad, *[_UNKNOWN] * 3)

    def _estimator_status(self) -> Any:
        flags = self._estimator.flags(at_rest=not self._autopilot.armed and self._autopilot.aircraft.on_ground)
        return mav.MAVLink_estimator_status_message(self._boot_ms * 1000, flags, *[_UNKNOWN] * 8)

    def _odometry(self) -> Any:
        pose, frame, unknown = self._autopilot.aircraft.odometry, mav.MAV_FRAME_LOCAL_NED, [_UNKNOWN] * 21
        attitude = QuaternionBase([pose.roll_rad, pose.pitch_rad, pose.yaw_rad]).q
        motion = *pose.position, attitude, *self._estimator.velocity_m_s, *unknown[:3]
        source = self._estimator.resets % 256, mav.MAV_ESTIMATOR_TYPE_AUTOPILOT
        return mav.MAVLink_odometry_message(self._boot_ms * 1000, frame, frame, *motion, unknown, unknown, *source)

    def _global_position(self) -> Any:
        if not (self._estimator.origin and self._estimator.has_global_position):
            return None
        pose = self._autopilot.aircraft.odometry
        return mav.MAVLink_global_position_int_message(
            self._boot_ms,
            *_place(self._estimator.origin, pose.position),
            round(1000 * (self._autopilot.home[2] - pose.down_m)),
            *(round(100 * speed) for speed in self._estimator.velocity_m_s),
            round(100 * math.degrees(pose.yaw_rad)) % 36000,
        )

    def _home(self) -> Any:
        origin, home = self._estimator.origin, self._autopilot.home
        if not origin or self._estimator.land_flies_away:
            return None
        return mav.MAVLink_home_position_message(
            *_place(origin, home), *home, [1, 0, 0, 0], 0, 0, 0, self._boot_ms * 1000
        )

    def _origin(self) -> Any:
        origin = self._estimator.origin
        return origin and mav.MAVLink_gps_global_origin_message(*_as_integers(*origin), self._boot_ms * 1000)

    def _version(self) -> Any:
        capabilities = mav.MAV_PROTOCOL_CAPABILITY_MAVLINK2 | mav.MAV_PROTOCOL_CAPABILITY_PARAM_ENCODE_BYTEWISE
        capabilities |= mav.MAV_PROTOCOL_CAPABILITY_MISSION_INT | mav.MAV_PROTOCOL_CAPABILITY_MISSION_FENCE
        unnamed = [[0] * 8] * 3
        return mav.MAVLink_autopilot_version_message(capabilities, 0x011000FF, 0, 0, 0, *unnamed, 0, 0, self._unique_id)


def _place(origin: Origin, position: Array) -> tuple[int, int, int]:
    return _as_integers(*origin.to_global(position))


def _as_integers(latitude_deg: float, longitude_deg: float, altitude_m: float) -> tuple[int, int, int]:
    return round(latitude_deg * 1e7), round(longitude_deg * 1e7), round(altitude_m * 1000)
