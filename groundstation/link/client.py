"""A connection to the core."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import aiohttp
from pydantic import BaseModel

from groundstation.link.processes import LOOPBACK
from groundstation.messages import Message, decode

MAX_MESSAGE_BYTES = 16 * 2**20
_CORE_START_S = 60


class Address(BaseModel):
    port: int
    secret: str
    """It also tells the core which role the client has."""


class Connection:
    def __init__(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self._socket = socket

    async def send(self, message: Message) -> None:
        """A lost connection shows as the end of the received messages."""
        with suppress(ConnectionError):
            await self._socket.send_str(message.model_dump_json())

    async def __aiter__(self) -> AsyncIterator[Message]:
        async for received in self._socket:
            if received.type is aiohttp.WSMsgType.TEXT:
                yield decode(received.data)


@asynccontextmanager
async def connect(address: Address) -> AsyncIterator[Connection]:
    """Waits for a core that is still starting."""
    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {address.secret}"}) as session:
        async with asyncio.timeout(_CORE_START_S):
            while True:
                try:
                    socket = await session.ws_connect(
                        f"ws://{LOOPBACK}:{address.port}/", max_msg_size=MAX_MESSAGE_BYTES
                    )
                    break
                except aiohttp.ClientConnectorError:
                    await asyncio.sleep(0.05)
        async with socket:
            yield Connection(socket)
