"""Keeps the video process and the planner running. Losing either holds the aircraft, and a person resumes."""

import asyncio
import subprocess
from contextlib import suppress

from groundstation.link.client import Address
from groundstation.link.limits import Allowance
from groundstation.link.processes import spawn, stop

QUICK_STARTS = 4
_LATER_STARTS_PER_S = 1 / 30
_POLL_S = 0.2


class Worker:
    def __init__(self, module: str, address: Address) -> None:
        self._module, self._address = module, address
        self._process: subprocess.Popen[bytes] | None = None
        self._keeping = asyncio.create_task(self._keep_running())

    def close(self) -> None:
        self._keeping.cancel()
        if self._process:
            stop(self._process)

    async def _keep_running(self) -> None:
        """One that dies as it loads must not take the processor from the flight, hence the limit."""
        starts = Allowance(QUICK_STARTS, _LATER_STARTS_PER_S)
        while True:
            await starts.pace()
            with suppress(OSError):
                self._process = await asyncio.to_thread(spawn, self._module, self._address)
                while self._process.poll() is None:
                    await asyncio.sleep(_POLL_S)
                stop(self._process)
