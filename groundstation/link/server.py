"""The core's side of the transport: WebSocket on loopback, with a secret for each role."""

import asyncio
import secrets
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from enum import StrEnum

from aiohttp import WSMsgType, web
from pydantic import ValidationError

from groundstation.link.client import MAX_MESSAGE_BYTES
from groundstation.link.processes import LOOPBACK
from groundstation.messages import Briefing, Message, decode


class Role(StrEnum):
    PILOT = "pilot"
    VIDEO = "video"
    PLANNER = "planner"


_MAY_SEND = {
    Role.PILOT: {"command"},
    Role.VIDEO: {"frame", "video_packet", "failure"},
    Role.PLANNER: {"planner_ready", "plan", "failure"},
}
_ONLY_THE_NEWEST_MATTERS = {"frame", "telemetry"}
_MAX_BACKLOG = 1000
_PING_PERIOD_S = 1.0


class _Client:
    def __init__(self, role: Role, socket: web.WebSocketResponse) -> None:
        self.role, self.heard_s = role, time.monotonic()
        self._socket = socket
        self._backlog: deque[Message] = deque(maxlen=_MAX_BACKLOG)
        self._newest: dict[str, Message] = {}
        self._has_mail = asyncio.Event()

    def post(self, message: Message) -> None:
        if message.kind in _ONLY_THE_NEWEST_MATTERS:
            self._newest[message.kind] = message
        else:
            self._backlog.append(message)
        self._has_mail.set()

    async def deliver(self) -> None:
        pinged_s = 0.0
        with suppress(ConnectionError):
            while await self._has_mail.wait():
                self._has_mail.clear()
                while self._backlog or self._newest:
                    message = self._backlog.popleft() if self._backlog else self._newest.popitem()[1]
                    await self._socket.send_str(message.model_dump_json())
                if time.monotonic() - pinged_s > _PING_PERIOD_S:
                    pinged_s = time.monotonic()
                    await self._socket.ping()


class Server:
    def __init__(self, role_secrets: dict[Role, str], briefing: Briefing, receive: Callable[[Message], None]) -> None:
        self._secrets, self._briefing, self._receive = role_secrets, briefing, receive
        self._clients: set[_Client] = set()

    def heard_s(self, role: Role) -> float | None:
        """When a client of this role last answered, or None if there is none. A frozen one stops answering."""
        return max((client.heard_s for client in self._clients if client.role is role), default=None)

    def post(self, role: Role, message: Message) -> None:
        """Never waits: a slow client loses old frames and delays nobody."""
        for client in self._clients:
            if client.role is role:
                client.post(message)

    @asynccontextmanager
    async def listening(self, port: int) -> AsyncIterator[None]:
        application = web.Application()
        application.router.add_get("/", self._serve)
        runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.TCPSite(runner, LOOPBACK, port).start()
            yield
        finally:
            await runner.cleanup()

    async def _serve(self, request: web.Request) -> web.WebSocketResponse:
        shown = request.headers.get("Authorization", "").removeprefix("Bearer ").encode(errors="replace")
        role = next(
            (role for role, secret in self._secrets.items() if secrets.compare_digest(shown, secret.encode())), None
        )
        if role is None:
            raise web.HTTPUnauthorized
        socket = web.WebSocketResponse(autoping=False, compress=False, max_msg_size=MAX_MESSAGE_BYTES)
        await socket.prepare(request)
        client = _Client(role, socket)
        client.post(self._briefing)
        self._clients.add(client)
        delivery = asyncio.create_task(client.deliver())
        try:
            with suppress(ValidationError):
                async for received in socket:
                    client.heard_s = time.monotonic()
                    if received.type is WSMsgType.TEXT and (message := decode(received.data)).kind in _MAY_SEND[role]:
                        self._receive(message)
        finally:
            self._clients.discard(client)
            delivery.cancel()
        return socket
