"""MAVLink over UDP. It uses pymavlink, an independent check on MAVSDK."""

import contextlib
import socket
from collections.abc import Iterator
from typing import Any

from pymavlink.dialects.v20 import all as mav

from groundstation.link.processes import LOOPBACK

SYSTEM_ID = 1
Endpoint = tuple[str, int]


class UdpLink:
    """Without a peer, it answers whoever wrote last."""

    def __init__(self, peer: Endpoint | None, own: Endpoint = (LOOPBACK, 0)) -> None:
        self.system_id = SYSTEM_ID
        self._peer, self._last_sender = peer, peer
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.bind(own)
        except OSError:
            self._socket.close()
            raise
        self._socket.setblocking(False)
        self._parser = mav.MAVLink(None)
        self._parser.robust_parsing = True
        # Each component numbers its own messages.
        self._autopilot = mav.MAVLink(self, srcComponent=mav.MAV_COMP_ID_AUTOPILOT1)
        self._companion = mav.MAVLink(self, srcComponent=mav.MAV_COMP_ID_OBSTACLE_AVOIDANCE)

    def close(self) -> None:
        self._socket.close()

    def send_as_autopilot(self, message: Any) -> None:
        self._autopilot.srcSystem = self.system_id
        self._autopilot.send(message)

    def send_as_companion(self, message: Any) -> None:
        self._companion.srcSystem = self.system_id
        self._companion.send(message)

    def write(self, packet: bytes) -> None:
        with contextlib.suppress(OSError):
            if peer := self._peer or self._last_sender:
                self._socket.sendto(packet, peer)

    def waiting(self) -> Iterator[Any]:
        # Windows reports a peer that is not listening yet as a reset.
        with contextlib.suppress(BlockingIOError, ConnectionResetError):
            while True:
                packet, self._last_sender = self._socket.recvfrom(65536)
                yield from self._parser.parse_buffer(packet) or ()
