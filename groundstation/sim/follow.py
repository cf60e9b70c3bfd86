"""Supplies only the camera and the range sensor, from the pose that an outside autopilot reports."""

import math
import re
import socket
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Any

from pymavlink.dialects.v20 import all as mav

from groundstation.link.processes import LOOPBACK
from groundstation.sim.payload import Payload
from groundstation.sim.realtime import POLL_S, stage
from groundstation.sim.settings import SimulatorSettings
from groundstation.sim.udp import UdpLink
from planner.errors import InputError
from planner.interface import Pose

_WANTED_HZ = 30
_SILENCE_S = 1.0
_POSE_FIELDS = {
    mav.MAVLINK_MSG_ID_LOCAL_POSITION_NED: ("x", "y", "z"),
    mav.MAVLINK_MSG_ID_ATTITUDE: ("yaw", "pitch", "roll"),
}


class Follower:
    """Follows the first autopilot that it hears. Its first pose becomes the rehearsal's takeoff point and heading."""

    def __init__(self, link: UdpLink, takeoff: Pose) -> None:
        self._link, self._takeoff = link, takeoff
        self.system_id: int | None = None
        self.boot_s = 0.0
        self._first: Pose | None = None
        self._newest: dict[int, tuple[float, list[float]]] = {}
        self._counts = dict.fromkeys(_POSE_FIELDS, 0)
        self._counted_from_s = -math.inf

    def pose(self, now_s: float) -> Pose | None:
        """None while the autopilot is silent: pictures from an old pose would pass for live ones."""
        for message in self._link.waiting():
            self._take(message, now_s)
        if now_s - self._counted_from_s > 1:
            self._counted_from_s = now_s
            self._ask_for_slow_streams()
        readings = [self._newest.get(key, (-math.inf, [])) for key in _POSE_FIELDS]
        if any(now_s - received_s > _SILENCE_S for received_s, _ in readings):
            return None
        reported = Pose(*(value for _, values in readings for value in values))
        self._first = self._first or reported
        in_town = self._takeoff.moved_by(self._first.waypoint_to(reported))
        return replace(in_town, pitch_rad=reported.pitch_rad, roll_rad=reported.roll_rad)

    def _take(self, message: Any, now_s: float) -> None:
        key = message.get_msgId()
        if key not in _POSE_FIELDS or message.get_srcComponent() != mav.MAV_COMP_ID_AUTOPILOT1:
            return
        self.system_id = self._link.system_id = self.system_id or message.get_srcSystem()
        values = [getattr(message, name) for name in _POSE_FIELDS[key]]
        if message.get_srcSystem() == self.system_id and all(map(math.isfinite, values)):
            self._newest[key], self.boot_s = (now_s, values), message.time_boot_ms / 1000
            self._counts[key] += 1

    def _ask_for_slow_streams(self) -> None:
        for key, count in self._counts.items():
            if count < 0.7 * _WANTED_HZ:
                request = mav.MAV_CMD_SET_MESSAGE_INTERVAL, 0, key, 1e6 / _WANTED_HZ, 0, 0, 0, 0, 0
                self._link.send_as_companion(mav.MAVLink_command_long_message(self._link.system_id, 1, *request))
            self._counts[key] = 0


def follow(url: str, settings: SimulatorSettings, say: Callable[[str], None]) -> None:
    """Range data goes straight to the station, because PX4 does not pass a companion's on unless told to."""
    town, takeoff = stage(settings.rehearsal)
    with (
        closing(_open(url)) as link,
        closing(UdpLink((LOOPBACK, settings.mavlink_port))) as station,
        closing(Payload(town, settings.video_port, station.send_as_companion)) as payload,
    ):
        follower, following = Follower(link, takeoff), None
        while True:
            pose = follower.pose(time.monotonic())
            if following != (following := pose is not None):
                say(f"Following system {follower.system_id}." if following else f"Waiting for a pose on {url}.")
            if pose:
                station.system_id = link.system_id
                payload.send_due(follower.boot_s, pose)
            time.sleep(POLL_S)


def _open(url: str) -> UdpLink:
    parts = re.fullmatch(r"(udpin|udpout)://([\w.-]+):(\d{1,5})", url, re.ASCII)
    if not parts or not 0 < int(parts[3]) < 65536:
        raise InputError(f"{url} cannot be followed. Give udpin://HOST:PORT or udpout://HOST:PORT.")
    try:
        endpoint = socket.gethostbyname(parts[2]), int(parts[3])
        if parts[1] == "udpin":
            return UdpLink(None, own=endpoint)
        return UdpLink(endpoint, own=(LOOPBACK if endpoint[0] == LOOPBACK else "", 0))
    except (OSError, UnicodeError) as error:
        raise InputError(f"{url} cannot be opened: {error}.") from error
