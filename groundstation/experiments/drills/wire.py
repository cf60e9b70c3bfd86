"""A relay on the MAVLink link between simulator and core. It notes what passes, and can spoil the link."""

import heapq
import math
import random
import select
import socket
import struct
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from pymavlink.dialects.v20 import all as mav

from groundstation import px4
from groundstation.link.processes import LOOPBACK
from groundstation.messages import Mode

_POLL_S = 0.02
_MOST_BYTES = 65536
_LINUX_SO_TIMESTAMP = 29
_FLIGHT_COMMANDS = {
    mav.MAV_CMD_COMPONENT_ARM_DISARM,
    mav.MAV_CMD_DO_SET_MODE,
    mav.MAV_CMD_NAV_LAND,
    mav.MAV_CMD_NAV_RETURN_TO_LAUNCH,
}
_SLOWING_M_S2 = 0.5
_DEAD_STOP_M_S = 0.01


@dataclass(frozen=True)
class Channel:
    """What happens to packets that go one way."""

    loss: float = 0.0
    delay_s: tuple[float, float] = (0.0, 0.0)
    """The least and the most. Packets can overtake each other."""
    stalled_until_s: float = 0.0
    """Packets queue until then, and all arrive at once."""


class SentSetpoint(NamedTuple):
    time_s: float
    speed_m_s: float
    braking: bool


class Wire:
    """Packets are timed as they come from their sender, before any loss or delay."""

    def __init__(self, seed: int) -> None:
        self.to_aircraft = self.to_core = Channel()
        self.setpoints: list[SentSetpoint] = []
        self.commands_s: list[float] = []
        """When the core asked to arm or to change mode."""
        self.failsafes_s: list[float] = []
        """When PX4 reported any mode but Offboard."""
        self._random = random.Random(seed)
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind((LOOPBACK, 0))
        self._socket.setblocking(False)
        if sys.platform == "linux":
            self._socket.setsockopt(socket.SOL_SOCKET, _LINUX_SO_TIMESTAMP, 1)
        self._closing = threading.Event()
        self._thread: threading.Thread | None = None

    def open(self, core_port: int) -> int:
        """Returns the port that the simulator should send to."""
        self._thread = threading.Thread(target=self._relay, args=((LOOPBACK, core_port),), daemon=True)
        self._thread.start()
        return int(self._socket.getsockname()[1])

    def close(self) -> None:
        self._closing.set()
        if self._thread:
            self._thread.join()
        self._socket.close()

    def _relay(self, core: tuple[str, int]) -> None:
        aircraft, parser = None, mav.MAVLink(None)
        parser.robust_parsing = True
        in_transit: list[tuple[float, float, bytes, Any]] = []
        while not self._closing.is_set():
            wait_s = min(in_transit[0][0] - time.monotonic(), _POLL_S) if in_transit else _POLL_S
            select.select([self._socket], [], [], max(wait_s, 0))
            for now_s, packet, sender in list(self._arrivals()):
                aircraft = aircraft if sender == core else sender
                channel, receiver = (self.to_aircraft, aircraft) if sender == core else (self.to_core, core)
                if receiver and self._random.random() >= channel.loss:
                    due_s = max(now_s + self._random.uniform(*channel.delay_s), channel.stalled_until_s)
                    heapq.heappush(in_transit, (due_s, now_s, packet, receiver))
                for message in parser.parse_buffer(packet) or ():
                    self._note(now_s, message)
            while in_transit and in_transit[0][0] <= time.monotonic():
                with suppress(OSError):
                    self._socket.sendto(*heapq.heappop(in_transit)[2:])

    def _arrivals(self) -> Iterator[tuple[float, bytes, Any]]:
        # Windows reports a receiver that is not listening as a reset.
        with suppress(BlockingIOError, ConnectionResetError):
            while True:
                if sys.platform == "linux":
                    # The kernel's stamp leaves out the time that this thread waited for a processor.
                    packet, ((_, _, stamp),), _, sender = self._socket.recvmsg(_MOST_BYTES, 64)
                    seconds, microseconds = struct.unpack("ll", stamp)
                    age_s = time.time() - seconds - microseconds / 1e6
                else:
                    (packet, sender), age_s = self._socket.recvfrom(_MOST_BYTES), 0.0
                yield time.monotonic() - age_s, packet, sender

    def _note(self, now_s: float, message: Any) -> None:
        match message.get_type():
            case "SET_POSITION_TARGET_LOCAL_NED":
                speed_m_s = math.hypot(message.vx, message.vy)
                power = message.vx * message.afx + message.vy * message.afy
                braking = speed_m_s < _DEAD_STOP_M_S or power < -_SLOWING_M_S2 * speed_m_s
                self.setpoints.append(SentSetpoint(now_s, speed_m_s, braking))
            case "COMMAND_LONG" if message.command in _FLIGHT_COMMANDS:
                self.commands_s.append(now_s)
            case "CURRENT_MODE" if message.custom_mode != px4.custom_mode(Mode.OFFBOARD):
                self.failsafes_s.append(now_s)
