"""The frame of a process that works for the core: blocking work in a thread, beside the connection."""

import asyncio
import os
import queue
import threading
import traceback
from collections.abc import Callable, Iterator

from groundstation.link.client import Address, connect
from groundstation.link.processes import read_settings
from groundstation.messages import Briefing, Failure, Message
from planner.errors import InputError

Work = Callable[[Briefing, Iterator[Message]], Iterator[Message]]
"""From the briefing and the core's later messages to the messages for the core."""


def serve_core(work: Work) -> None:
    """Ends the process when the work fails or the core has gone."""
    asyncio.run(_serve(work, read_settings(Address)))
    os._exit(0)  # The thread may be deep in a native call, which no signal would end.


def failure(work: str, error: Exception) -> Failure:
    if isinstance(error, InputError):
        return Failure(reason=str(error))
    traceback.print_exception(error)
    return Failure(reason=f"{work} failed: {error!r}")


async def _serve(work: Work, address: Address) -> None:
    loop = asyncio.get_running_loop()
    inbox: queue.SimpleQueue[Message] = queue.SimpleQueue()
    async with connect(address) as core:

        def send(message: Message) -> None:
            asyncio.run_coroutine_threadsafe(core.send(message), loop).result()

        def run(briefing: Briefing) -> None:
            try:
                for message in work(briefing, iter(inbox.get, None)):
                    send(message)
            except Exception as error:
                send(failure(work.__name__, error))
            os._exit(1)

        async for message in core:
            if isinstance(message, Briefing):
                threading.Thread(target=run, args=(message,), daemon=True).start()
            else:
                inbox.put(message)
