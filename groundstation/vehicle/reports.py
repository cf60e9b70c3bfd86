"""Builds telemetry from PX4's MAVLink messages. MAVSDK's own getters keep their last value on a dead link."""

import math
from collections import deque
from itertools import pairwise
from typing import Any

from groundstation import px4
from groundstation.messages import AutopilotText, Telemetry
from groundstation.vehicle.history import PoseHistory

RATES_HZ = {
    # name: (message id, rate). A normal link sends the position once a second unless asked.
    "LOCAL_POSITION_NED": (32, 30),
    "ATTITUDE": (30, 30),
    "CURRENT_MODE": (436, 10),
    "ESTIMATOR_STATUS": (230, 5),
    "ODOMETRY": (331, 5),
    "EXTENDED_SYS_STATE": (245, 5),
    "SYS_STATUS": (1, 2),
}
GLOBAL_RATES_HZ = {"GLOBAL_POSITION_INT": (33, 5), "HOME_POSITION": (242, 1)}
"""Silent on an aircraft without a global position."""
MESSAGES = (*RATES_HZ, *GLOBAL_RATES_HZ, "HEARTBEAT", "AUTOPILOT_VERSION", "STATUSTEXT")
_STALE_S = 3.0
_AUTOPILOT_PX4 = 12
_ARMED_FLAG = 128
_ON_GROUND = 1
_RC_RECEIVER_BIT = 65536
_GAP_WINDOW_S = 5.0
_TEXT_CHUNK = 50
_SEVERITY_WARNING = 4


class Reports:
    def __init__(self) -> None:
        self.history = PoseHistory()
        self._newest: dict[str, tuple[float, dict[str, Any]]] = {}
        self._custom_mode = 0
        self._arrivals_s: deque[float] = deque()
        self._first_id: int | None = None
        self._text_id, self._text = 0, ""

    def add(self, name: str, fields: dict[str, Any], received_s: float) -> AutopilotText | None:
        match name:
            case "LOCAL_POSITION_NED":
                values = _finite(fields, "x", "y", "z", "vx", "vy", "vz")
                if not (values and self.history.add_position(fields["time_boot_ms"] / 1000, received_s, values[:3])):
                    return None
                self._arrivals_s.append(received_s)
                while len(self._arrivals_s) > 1 and self._arrivals_s[1] < received_s - _GAP_WINDOW_S:
                    self._arrivals_s.popleft()
            case "AUTOPILOT_VERSION":
                self._first_id = self._first_id or fields["uid"]
            case "ATTITUDE":
                if values := _finite(fields, "yaw", "pitch", "roll"):
                    self.history.add_attitude(fields["time_boot_ms"] / 1000, values)
            case "HEARTBEAT" | "CURRENT_MODE":
                self._custom_mode = fields["custom_mode"]
            case "STATUSTEXT":
                return self._join_text(fields)
        self._newest[name] = received_s, fields
        return None

    def missing(self, now_s: float) -> list[str]:
        """The streams that should be asked for again."""
        return [name for name in RATES_HZ if self._field(name, None, now_s, 3 / RATES_HZ[name][1] + 0.2) is None]

    def telemetry(self, now_s: float) -> Telemetry | None:
        pose = self.history.latest()
        if pose is None or "HEARTBEAT" not in self._newest:
            return None
        (_, position), (_, heartbeat) = self._newest["LOCAL_POSITION_NED"], self._newest["HEARTBEAT"]
        flags = self._field("ESTIMATOR_STATUS", "flags", now_s)
        percent = self._field("SYS_STATUS", "battery_remaining", now_s)
        healthy = self._field("SYS_STATUS", "onboard_control_sensors_health", now_s) or 0
        present = self._field("SYS_STATUS", "onboard_control_sensors_present", now_s) or 0
        place = self._field("GLOBAL_POSITION_INT", None, now_s)
        autopilot_id = self._field("AUTOPILOT_VERSION", "uid", now_s, math.inf)
        return Telemetry(
            received_s=self.history.newest_position_s,
            pose=pose,
            velocity_m_s=(position["vx"], position["vy"], position["vz"]),
            armed=bool(heartbeat["base_mode"] & _ARMED_FLAG),
            mode=px4.mode_from(self._custom_mode >> 16 & 0xFF, self._custom_mode >> 24),
            is_px4=heartbeat["autopilot"] == _AUTOPILOT_PX4,
            autopilot_id=autopilot_id,
            position_trusted=None if flags is None else bool(flags & px4.POSITION_AIDED_FLAG),
            estimator_resets=self._field("ODOMETRY", "reset_counter", now_s, math.inf),
            battery_share=percent / 100 if percent in range(101) else None,
            latitude_longitude_deg=place and (place["lat"] / 1e7, place["lon"] / 1e7),
            reports_landed=self._field("EXTENDED_SYS_STATE", "landed_state", now_s, 1.0) == _ON_GROUND,
            has_gps=bool(place and flags and flags & px4.GPS_AIDED_FLAG),
            has_origin=bool(flags and flags & px4.GLOBAL_ORIGIN_FLAG),
            has_home="HOME_POSITION" in self._newest,
            hears_transmitter=bool(healthy & present & _RC_RECEIVER_BIT),
            longest_gap_s=max((later - earlier for earlier, later in pairwise(self._arrivals_s)), default=0),
            identity_in_doubt=now_s - self.history.restarted_s < _STALE_S or self._first_id not in (None, autopilot_id),
        )

    def _field(self, name: str, field: str | None, now_s: float, max_age_s: float = _STALE_S) -> Any:
        if name not in self._newest or now_s - self._newest[name][0] > max_age_s:
            return None
        return self._newest[name][1][field] if field else self._newest[name][1]

    def _join_text(self, fields: dict[str, Any]) -> AutopilotText | None:
        continues = fields["chunk_seq"] > 0 and fields["id"] == self._text_id
        self._text_id, self._text = fields["id"], self._text * continues + fields["text"]
        if fields["id"] and len(fields["text"]) == _TEXT_CHUNK:
            return None
        return AutopilotText(text=self._text.strip(), is_warning=fields["severity"] <= _SEVERITY_WARNING)


def _finite(fields: dict[str, Any], *names: str) -> tuple[float, ...] | None:
    values = tuple(fields[name] for name in names)
    return values if all(value is not None and math.isfinite(value) for value in values) else None
