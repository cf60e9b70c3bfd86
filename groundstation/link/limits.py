"""Bounds on what the network can cost the core."""

import asyncio
import socket
import ssl
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

MAX_STRANGERS = 32
_ACCEPTS_PER_S = 200
_HANDSHAKE_S = 5.0


class Allowance:
    """A token bucket."""

    def __init__(self, burst: int, per_s: float) -> None:
        self._burst, self._per_s = burst, per_s
        self._left, self._counted_s = float(burst), time.monotonic()

    def wait_s(self) -> float:
        """How long until one more may be spent."""
        now_s = time.monotonic()
        self._left, self._counted_s = min(self._burst, self._left + (now_s - self._counted_s) * self._per_s), now_s
        return max(0.0, (1 - self._left) / self._per_s)

    def spend(self) -> None:
        self._left -= 1

    async def pace(self) -> None:
        """Delays rather than drops, since the next message may be an Abort."""
        if wait_s := self.wait_s():
            await asyncio.sleep(wait_s)
        self.spend()


class Lobby:
    """Accepts connections, and bounds those that are not yet a supervisor's link.

    When it is full, the address with the most connections loses its oldest, so a crowd cannot keep a newcomer out.
    """

    def __init__(self) -> None:
        self._strangers: dict[tuple[str, int], asyncio.Task[None]] = {}
        self._accepts = Allowance(MAX_STRANGERS, _ACCEPTS_PER_S)
        self._transports: dict[asyncio.Task[None], asyncio.Transport] = {}

    async def accept(
        self, listener: socket.socket, protocol: Callable[[], asyncio.Protocol], tls: ssl.SSLContext | None
    ) -> None:
        listener.setblocking(False)
        while True:
            await self._accepts.pace()
            with suppress(OSError):
                connection, peer = await asyncio.get_running_loop().sock_accept(listener)
                if len(self._strangers) >= MAX_STRANGERS:
                    crowd = Counter(host for host, _ in self._strangers).most_common(1)[0][0]
                    self._turn_away(next(each for each in self._strangers if each[0] == crowd))
                self._turn_away(peer)
                self._strangers[peer] = asyncio.create_task(self._greet(connection, protocol, tls))
            await asyncio.sleep(0)  # sock_accept does not yield while connections are queued.

    def admit(self, transport: asyncio.BaseTransport) -> None:
        if greeting := self._strangers.pop(transport.get_extra_info("peername"), None):
            self._transports.pop(greeting, None)

    def close(self) -> None:
        for peer in list(self._strangers):
            self._turn_away(peer)

    def _turn_away(self, peer: tuple[str, int]) -> None:
        if greeting := self._strangers.pop(peer, None):
            greeting.cancel()
            if transport := self._transports.pop(greeting, None):
                transport.abort()

    async def _greet(
        self, connection: socket.socket, protocol: Callable[[], asyncio.Protocol], tls: ssl.SSLContext | None
    ) -> None:
        greeting = asyncio.current_task()
        assert greeting
        with suppress(OSError):
            self._transports[greeting], _ = await asyncio.get_running_loop().connect_accepted_socket(
                protocol, connection, ssl=tls, ssl_handshake_timeout=_HANDSHAKE_S if tls else None
            )
