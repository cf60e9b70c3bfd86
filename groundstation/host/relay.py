"""Stands in for the planner on the station, and carries its messages to and from a second laptop. It needs no torch."""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator
from contextlib import suppress

import aiohttp

from groundstation.link import laptops
from groundstation.link.client import PATIENCE_S, Address, Connection, connect, open_session
from groundstation.link.processes import read_settings
from groundstation.link.wire import PIECE_BYTES, PROTOCOL, Wire, race
from groundstation.messages import Briefing, Failure, Message, PlannerReady
from planner.errors import InputError

_RETRY_S = 0.5
_FAREWELL_S = 0.02
_UNREPORTED_S = 10.0


class Relay:
    def __init__(self, core: Address) -> None:
        self._core_address = core
        self._core_has_gone = False
        self._reported: str | None = None

    async def run(self) -> None:
        """It leaves the core whenever the link is lost, so the core holds just as for a local planner that died."""
        while not self._core_has_gone:
            async with connect(self._core_address) as core:
                messages, requests = aiter(core), asyncio.Queue[Message]()
                if not isinstance(briefing := await anext(messages, None), Briefing):
                    return
                await race(self._listen(messages, requests), self._link(briefing, requests, core))
            await asyncio.sleep(_RETRY_S)

    async def _listen(self, messages: AsyncIterator[Message], requests: asyncio.Queue[Message]) -> None:
        async for message in messages:
            requests.put_nowait(message)
        self._core_has_gone = True

    async def _link(self, briefing: Briefing, requests: asyncio.Queue[Message], core: Connection) -> None:
        """Returns when a link has been made and lost."""
        began_s, digest = time.monotonic(), hashlib.sha256(briefing.model_dump_json().encode()).hexdigest()
        while True:
            try:
                # Read at each try, so that pairing again takes effect without a restart.
                address = laptops.address_of(briefing.mission.planner.laptop or "")
                async with open_session(address) as session:
                    socket = await _open(session, address, briefing.version, digest)
                    wire, unsent = Wire(socket), None if socket.protocol == digest else briefing
                    await wire.carry(_send(wire, unsent, requests), self._receive(wire, core))
                    with suppress(TimeoutError):
                        await asyncio.wait_for(socket.close(), _FAREWELL_S)
                    return
            except InputError as error:
                if not isinstance(error, laptops.Unreachable) or time.monotonic() - began_s > _UNREPORTED_S:
                    await self._report(str(error), core)
            await asyncio.sleep(_RETRY_S)

    async def _receive(self, wire: Wire, core: Connection) -> None:
        async for message in wire:
            if isinstance(message, Failure):
                await self._report(message.reason, core)
                break
            if isinstance(message, PlannerReady):
                self._reported = None
            await core.send(message)

    async def _report(self, reason: str, core: Connection) -> None:
        if reason != self._reported:
            self._reported = reason
            await core.send(Failure(reason=reason))


async def _open(
    session: aiohttp.ClientSession, address: Address, version: str, digest: str
) -> aiohttp.ClientWebSocketResponse:
    """A laptop that still has this briefing picks its digest as the protocol, and the photos are not sent again."""
    with laptops.explaining(address):
        async with asyncio.timeout(PATIENCE_S):
            return await session.ws_connect(
                "/planner/link",
                params={"version": version, "briefing": digest},
                protocols=(digest, PROTOCOL),
                max_msg_size=2 * PIECE_BYTES,
                autoclose=False,
            )


async def _send(wire: Wire, briefing: Briefing | None, requests: asyncio.Queue[Message]) -> None:
    if briefing:
        await wire.send(briefing)
    while True:
        await wire.send(await requests.get())


if __name__ == "__main__":
    asyncio.run(Relay(read_settings(Address)).run())
