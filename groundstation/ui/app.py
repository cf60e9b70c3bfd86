"""Joins the window to a core."""

import asyncio
import signal

import qasync
from PySide6.QtWidgets import QApplication

from groundstation.link.client import Address, connect
from groundstation.link.processes import stay_responsive
from groundstation.messages import Action, Command, Status
from groundstation.ui.window import Window


def run_window(address: Address, start: bool) -> None:
    application = QApplication(["Groundstation"])
    application.setQuitOnLastWindowClosed(False)
    window = Window()
    window.show()
    stay_responsive()

    def interrupt(*_: object) -> None:
        if not window.close():
            window.command(Action.ABORT)

    signal.signal(signal.SIGINT, interrupt)

    async def until_closed() -> None:
        closed = asyncio.Event()
        application.lastWindowClosed.connect(closed.set)
        link = asyncio.create_task(attach(window, address, start))
        await closed.wait()
        link.cancel()
        await asyncio.wait([link])

    with asyncio.Runner(loop_factory=lambda: qasync.QEventLoop(application)) as runner:
        runner.run(until_closed())


async def attach(window: Window, address: Address, start: bool) -> None:
    """With `start`, the first flight begins as soon as it may: for the simulated demo alone."""
    async with connect(address) as core, asyncio.TaskGroup() as sending:

        def send(command: Command) -> None:
            sending.create_task(core.send(command))

        window.commanded.connect(send)
        try:
            async for message in core:
                window.take(message)
                if start and isinstance(message, Status) and Action.START in message.actions:
                    start = False
                    window.command(Action.START)
        finally:
            window.commanded.disconnect(send)
