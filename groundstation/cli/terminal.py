"""Flies a mission from the terminal."""

import asyncio
import math
import signal
import sys
import threading
import time
from typing import Any

from groundstation import wording
from groundstation.cli.output import console
from groundstation.flight.conditions import Condition
from groundstation.link.client import Connection, connect
from groundstation.messages import Action, AutopilotText, Command, Failure, Message, Phase, Reply, Status, Telemetry
from groundstation.session import Session
from planner.errors import InputError

_READY_WITHIN_S = 120.0
_PROGRESS_PERIOD_S = 3.0
_WILL_NOT_CLEAR = {Condition.SIMULATOR_MODEL.words, Condition.NOT_PX4.words, Condition.NOT_RECORDING.words}


class TerminalPilot:
    """A simulated flight starts and lands by itself. A real one waits for Enter before each."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._unattended = session.briefing.mission.vehicle.simulated
        self._keys: asyncio.Queue[Action] = asyncio.Queue()
        self._offered: Action | None = None
        self._status: Status | None = None
        self._telemetry: Telemetry | None = None
        self._began_s = self._printed_s = time.monotonic()
        self._printed = ""
        self._has_begun = False
        self._result: dict[str, Any] = {}

    async def fly(self) -> dict[str, Any]:
        loop, flight = asyncio.get_running_loop(), asyncio.current_task()
        assert flight
        if not self._unattended:
            threading.Thread(target=self._listen_for_enter, args=(loop,), daemon=True).start()
        async with connect(self._session.address) as core:
            previous = signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(self._interrupt, flight))
            sender = asyncio.create_task(self._send_keys(core))
            try:
                async for message in core:
                    if self._is_over(message):
                        break
            finally:
                sender.cancel()
                signal.signal(signal.SIGINT, previous)
        truth = self._session.truth()
        return {
            "outcome": "aborted",
            "reason": "The station's core stopped; PX4's failsafe has the aircraft",
            **self._result,
            "landed": bool(self._status and self._status.phase is Phase.ON_GROUND),
            "log": self._session.log,
            **({"collided": truth.crashed} if truth else {}),
        }

    async def _send_keys(self, core: Connection) -> None:
        while True:
            await core.send(Command(action=await self._keys.get()))

    def _listen_for_enter(self, loop: asyncio.AbstractEventLoop) -> None:
        for _ in sys.stdin:
            if self._offered:
                loop.call_soon_threadsafe(self._keys.put_nowait, self._offered)

    def _interrupt(self, flight: asyncio.Task[Any]) -> None:
        if self._status and self._status.phase is not Phase.ON_GROUND and Action.ABORT in self._status.actions:
            self._keys.put_nowait(Action.ABORT)
        else:
            flight.cancel()

    def _is_over(self, message: Message) -> bool:
        match message:
            case Telemetry():
                self._telemetry = message
            case Failure(reason=reason) if not self._has_begun:
                raise InputError(reason)
            case Failure(reason=words) | AutopilotText(text=words, is_warning=True) | Reply(refusal=str(words)):
                console.print(words, style="yellow")
                if isinstance(message, Reply):
                    self._offered = None
            case Status():
                self._status = message
                self._print(message)
                return self._take_status(message)
        return False

    def _take_status(self, status: Status) -> bool:
        self._has_begun |= status.phase is not Phase.ON_GROUND
        if not self._has_begun:
            waited_out = (
                status.problems and self._offered is None and time.monotonic() - self._began_s > _READY_WITHIN_S
            )
            if waited_out or _WILL_NOT_CLEAR.intersection(status.problems):
                raise InputError(f"The flight cannot start. {'. '.join(status.problems)}.")
            if Action.START in status.actions:
                self._offer(Action.START, "Press Enter to arm and take off. Ctrl-C aborts the flight at any time.")
            return False
        if status.outcome and not self._result:
            self._result = {
                "outcome": status.outcome,
                "reason": status.reason,
                "flown_m": status.flown_m,
                **self._judge(),
            }
        if status.phase in (Phase.HOLDING, Phase.RELEASED):
            self._offer(Action.LAND, "Press Enter to land straight down, if the ground below is clear.")
        else:
            self._offered = None
        gone = self._unattended and Condition.NO_TELEMETRY.words in status.problems and status.phase is Phase.LANDING
        return status.phase is Phase.ON_GROUND or gone

    def _offer(self, action: Action, prompt: str) -> None:
        if self._offered is not action:
            self._offered = action
            if self._unattended:
                self._keys.put_nowait(action)
            else:
                console.print(prompt, style="bold")

    def _judge(self) -> dict[str, float | None]:
        truth, photo_at = self._session.truth(), self._session.briefing.mission.simulator.photo_north_east_height_m
        if truth is None:
            return {}
        return {"goal_error_m": photo_at and math.dist(truth.pose.position * [1, 1, -1], photo_at)}

    def _print(self, status: Status) -> None:
        now_s = time.monotonic()
        line = f"{wording.headline(status)}. {status.reason or '. '.join(status.problems)}".strip()
        in_motion = status.phase in (Phase.TAKING_OFF, Phase.NAVIGATING, Phase.LANDING)
        if line != self._printed or (in_motion and now_s - self._printed_s > _PROGRESS_PERIOD_S):
            self._printed, self._printed_s = line, now_s
            values = wording.readings(status, self._telemetry)
            detail = ", ".join(f"{name.lower()} {values[name]}" for name in ("Height", "Speed", "Flown"))
            console.print(f"{now_s - self._began_s:4.0f} s  {line}" + (f" ({detail})" if self._has_begun else ""))
