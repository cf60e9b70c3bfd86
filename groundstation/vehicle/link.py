"""Talks to PX4 through MAVSDK's direct plugin, which sends each message exactly once.

MAVSDK's Offboard plugin repeats the last setpoint from a native thread, which would hide a hung station from
PX4's failsafe. Its command queue resends old commands after newer ones. So neither is used: the state machine
repeats a request until PX4 reports the result.
"""

import asyncio
import contextlib
import json
import time
from collections.abc import Awaitable, Callable
from typing import Any

from mavsdk.asyncio import ComponentType, Configuration, Mavsdk
from mavsdk.asyncio.exceptions import MavsdkConnectionError
from mavsdk.logging import log_subscribe
from mavsdk.plugins.mavlink_direct import MavlinkDirect, MavlinkDirectError, MavlinkMessage

from groundstation.messages import AutopilotText, Failure, Mavlink, RangeScan, Request, Setpoint
from groundstation.vehicle import ranges
from groundstation.vehicle.reports import GLOBAL_RATES_HZ, MESSAGES, RATES_HZ, Reports
from groundstation.vehicle.setup import VehicleSetup

_AUTOPILOT_COMPONENT = 1
_STATION_IDS = 245, 190
_FRAME_LOCAL_NED = 1
_IGNORE_YAW_RATE, _ONLY_VELOCITY_AND_YAW_RATE = 2048, 1479
_SETPOINT_FIELDS = ("x", "y", "z", "vx", "vy", "vz", "afx", "afy", "afz", "yaw", "yaw_rate")
_SET_MESSAGE_INTERVAL, _REQUEST_MESSAGE, _AUTOPILOT_VERSION = 511, 512, 148
# A command's number, then its parameters. Those left out are sent as NaN.
_COMMANDS: dict[Request, tuple[int, ...]] = {
    Request.OFFBOARD: (176, 1, 6, 0),
    Request.ARM: (400, 1),
    Request.LAND: (21,),
    Request.RETURN: (176, 1, 4, 5),
    Request.KILL: (400, 0, 21196),
}


class VehicleLink:
    """Follows the first autopilot that it hears, and no other."""

    def __init__(
        self,
        publish: Callable[[AutopilotText | Failure | RangeScan], None],
        tap: Callable[[Mavlink], None] = lambda _: None,
    ) -> None:
        """`tap` gets every message heard, on MAVSDK's thread, and every one sent from here. It must not wait."""
        self.reports, self._ranges = Reports(), ranges.Ranges()
        self._publish, self._tap = publish, tap
        self._direct: Any = None
        self._system_id = 0

    async def run(self, urls: Callable[[], list[str]], use: Callable[[VehicleSetup], Awaitable[None]]) -> None:
        """Connects by any of the URLs, and runs `use` until cancelled. MAVSDK reconnects by itself."""
        log_subscribe(lambda *_: True)  # MAVSDK would print its own chatter.
        async with Mavsdk(Configuration.create_with_component_type(ComponentType.GROUND_STATION)) as mavsdk:
            system = await self._find_autopilot(mavsdk, urls)
            self._system_id = await system.get_system_id()
            # The blocking plugin: its async twin sends through a thread pool, which could reorder setpoints.
            self._direct = MavlinkDirect(system._system)
            try:
                await asyncio.gather(self._keep_streams_coming(), use(VehicleSetup(system)))
            finally:
                self._direct = None

    async def _find_autopilot(self, mavsdk: Any, urls: Callable[[], list[str]]) -> Any:
        opened: set[str] = set()
        reported = False
        while True:
            for url in set(urls()) - opened:
                try:
                    await mavsdk.add_any_connection(url)
                    opened.add(url)
                except MavsdkConnectionError as error:
                    if not reported and urls() == [url]:
                        reported = True
                        self._publish(Failure(reason=f"The aircraft's link {url} cannot be opened: {error}"))
            if system := await mavsdk.first_autopilot(1.0):
                return system

    def send_setpoint(self, setpoint: Setpoint) -> None:
        pose = setpoint.pose
        values = (*pose.position.tolist(), *setpoint.velocity_m_s, *setpoint.acceleration_m_s2, pose.yaw_rad, 0.0)
        self._send_target(_IGNORE_YAW_RATE, values)

    def send_request(self, request: Request) -> None:
        if request is Request.STOP:
            self._send_target(_ONLY_VELOCITY_AND_YAW_RATE, (0.0,) * len(_SETPOINT_FIELDS))
        else:
            self._command(*_COMMANDS[request])

    def _send_target(self, type_mask: int, values: tuple[float, ...]) -> None:
        fields = {"time_boot_ms": 0, "coordinate_frame": _FRAME_LOCAL_NED, "type_mask": type_mask}
        self._send("SET_POSITION_TARGET_LOCAL_NED", fields | dict(zip(_SETPOINT_FIELDS, values, strict=True)))

    async def _keep_streams_coming(self) -> None:
        loop = asyncio.get_running_loop()

        def hear(message: Any, _: object) -> None:
            if message.message_name in MESSAGES or message.message_name in ranges.RATES_HZ:
                loop.call_soon_threadsafe(self._receive, message, time.monotonic())
            self._tap(
                Mavlink(message.message_name, message.system_id, message.component_id, False, message.fields_json)
            )

        self._direct.subscribe_message("", hear)
        rates = RATES_HZ | GLOBAL_RATES_HZ | ranges.RATES_HZ
        wanted = list(rates)
        while True:
            for name in wanted:
                message_id, rate_hz = rates[name]
                self._command(_SET_MESSAGE_INTERVAL, message_id, 1e6 / rate_hz, 0, 0, 0, 0, 0)
            # Asked again and again, so that another aircraft with the same system id gives itself away.
            self._command(_REQUEST_MESSAGE, _AUTOPILOT_VERSION, 0, 0, 0, 0, 0, 0)
            await asyncio.sleep(1)
            wanted = self.reports.missing(time.monotonic())

    def _receive(self, message: Any, received_s: float) -> None:
        if message.system_id != self._system_id:
            return
        name, component, fields = message.message_name, message.component_id, json.loads(message.fields_json)
        if name in ranges.RATES_HZ:
            pose = self.reports.history.latest()
            if pose and (scan := self._ranges.add(name, component, fields, pose, received_s)):
                self._publish(RangeScan(received_s=received_s, scan=scan))
        elif component == _AUTOPILOT_COMPONENT and (text := self.reports.add(name, fields, received_s)):
            self._publish(text)

    def _command(self, command: int, *parameters: float) -> None:
        padded = (*map(float, parameters), *[None] * 7)[:7]
        fields = {f"param{number}": value for number, value in enumerate(padded, 1)}
        self._send("COMMAND_LONG", {"command": command, "confirmation": 0, **fields})

    def _send(self, name: str, fields: dict[str, Any]) -> None:
        target = {"target_system": self._system_id, "target_component": _AUTOPILOT_COMPONENT}
        # A link that cannot send is noticed, and acted on, by its silence.
        with contextlib.suppress(MavlinkDirectError):
            if self._direct:
                text = json.dumps(fields | target)
                self._direct.send_message(MavlinkMessage(name, 0, 0, *target.values(), text))
                self._tap(Mavlink(name, *_STATION_IDS, True, text))
