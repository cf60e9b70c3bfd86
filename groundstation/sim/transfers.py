"""The stand-in's side of MAVLink's parameter protocol, and of its mission protocol for fences."""

import struct
from collections.abc import Callable
from typing import Any

from pymavlink.dialects.v20 import all as mav

from groundstation.sim.autopilot import Autopilot
from groundstation.sim.geofence import FenceItem

_FENCE = mav.MAV_MISSION_TYPE_FENCE
_RETRY_S, _GIVE_UP_S = 0.25, 5.0


class ParameterTransfer:
    """Like PX4, it says nothing about an unknown name or a value of the wrong type."""

    def __init__(self, autopilot: Autopilot, send: Callable[[Any], None]) -> None:
        self._values, self._send = autopilot.parameters, send

    def receive(self, message: Any) -> None:
        match message.get_type():
            case "PARAM_REQUEST_LIST":
                for name in self._values:
                    self._report(name)
            case "PARAM_REQUEST_READ" if message.param_index < 0 and message.param_id in self._values:
                self._report(message.param_id)
            case "PARAM_REQUEST_READ" if message.param_index in range(len(self._values)):
                self._report(list(self._values)[message.param_index])
            case "PARAM_SET" if message.param_id in self._values:
                kind, code = self._type_of(message.param_id)
                if message.param_type == kind:
                    (self._values[message.param_id],) = struct.unpack(code, struct.pack("f", message.param_value))
                    self._report(message.param_id)

    def _type_of(self, name: str) -> tuple[int, str]:
        return (
            (mav.MAV_PARAM_TYPE_INT32, "i") if isinstance(self._values[name], int) else (mav.MAV_PARAM_TYPE_REAL32, "f")
        )

    def _report(self, name: str) -> None:
        kind, code = self._type_of(name)
        (bits,) = struct.unpack("f", struct.pack(code, self._values[name]))
        index = list(self._values).index(name)
        self._send(mav.MAVLink_param_value_message(name.encode(), bits, kind, len(self._values), index))


class FenceTransfer:
    def __init__(self, autopilot: Autopilot, send: Callable[[Any], None]) -> None:
        self._autopilot, self._send = autopilot, send
        self._station = 0, 0
        self._incoming: list[FenceItem] = []
        self._expected = 0
        self._asked_s = self._heard_s = 0.0

    def receive(self, message: Any) -> None:
        kind, items = message.get_type(), self._autopilot.fence_items
        self._station = message.get_srcSystem(), message.get_srcComponent()
        match kind, getattr(message, "mission_type", None):
            case "MISSION_CLEAR_ALL", mav.MAV_MISSION_TYPE_FENCE | mav.MAV_MISSION_TYPE_ALL:
                self._expect(0)
            case "MISSION_COUNT", mav.MAV_MISSION_TYPE_FENCE:
                self._expect(message.count)
            case "MISSION_ITEM_INT", mav.MAV_MISSION_TYPE_FENCE:
                self._take(message)
            case "MISSION_REQUEST_LIST", mav.MAV_MISSION_TYPE_FENCE:
                self._send(mav.MAVLink_mission_count_message(*self._station, len(items), _FENCE))
            case "MISSION_REQUEST_INT" | "MISSION_REQUEST", mav.MAV_MISSION_TYPE_FENCE if message.seq < len(items):
                command, size, *place = items[message.seq]
                head = *self._station, message.seq, mav.MAV_FRAME_GLOBAL_INT, command, message.seq == 0, 0
                self._send(mav.MAVLink_mission_item_int_message(*head, size, 0, 0, 0, *place, 0, _FENCE))
            case "MISSION_COUNT" | "MISSION_REQUEST_LIST" | "MISSION_CLEAR_ALL", other_type:
                self._send(mav.MAVLink_mission_ack_message(*self._station, mav.MAV_MISSION_UNSUPPORTED, other_type))

    def retry(self) -> None:
        """In an upload it is the vehicle that asks again for what was lost."""
        now_s = self._autopilot.time_s
        if len(self._incoming) < self._expected and now_s - self._asked_s > _RETRY_S:
            if now_s - self._heard_s > _GIVE_UP_S:
                self._abandon(mav.MAV_MISSION_ERROR)
            else:
                self._ask()

    def _expect(self, count: int) -> None:
        self._incoming, self._expected = [], count
        self._proceed()

    def _take(self, message: Any) -> None:
        item = FenceItem(message.command, message.param1, message.x, message.y)
        if message.seq == len(self._incoming) < self._expected:
            if item.is_valid:
                self._incoming.append(item)
                self._proceed()
            else:
                self._abandon(mav.MAV_MISSION_UNSUPPORTED)
        elif message.seq + 1 == len(self._incoming) == self._expected:
            self._acknowledge(mav.MAV_MISSION_ACCEPTED)  # The first acknowledgement was lost.

    def _proceed(self) -> None:
        self._heard_s = self._autopilot.time_s
        if len(self._incoming) < self._expected:
            self._ask()
        else:
            self._autopilot.receive_fence(tuple(self._incoming))
            self._acknowledge(mav.MAV_MISSION_ACCEPTED)

    def _ask(self) -> None:
        self._asked_s = self._autopilot.time_s
        self._send(mav.MAVLink_mission_request_int_message(*self._station, len(self._incoming), _FENCE))

    def _abandon(self, result: int) -> None:
        self._incoming, self._expected = [], 0
        self._acknowledge(result)

    def _acknowledge(self, result: int) -> None:
        self._send(mav.MAVLink_mission_ack_message(*self._station, result, _FENCE))
