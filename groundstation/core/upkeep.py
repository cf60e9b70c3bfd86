"""The checks that take time: PX4's parameters and fence, and the laptop's disk and power."""

import asyncio
import contextlib
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from groundstation.flight.airspace import Airspace
from groundstation.flight.conditions import Condition, holding
from groundstation.flight.preflight import PARAMETER_TYPES, corrections
from groundstation.flight.situation import Situation
from groundstation.messages import Briefing, ParametersRead
from groundstation.vehicle.setup import VehicleSetup

_REREAD_S = 5.0
MIN_FREE_BYTES = 10**9
_MIN_LAPTOP_PERCENT = 30


class Upkeep:
    def __init__(self, briefing: Briefing, situation: Situation, publish: Callable[[ParametersRead], None]) -> None:
        self._briefing, self._situation, self._publish = briefing, situation, publish
        self._corrections: dict[str, float] = {}
        self._installed: Airspace | None = None
        self._laptop: set[Condition] = set()

    def conditions(self) -> set[Condition]:
        airspace, aircraft = self._situation.airspace, self._situation.telemetry
        # Without a home point, PX4 stores the fence, reads it back, and ignores it.
        active = aircraft and aircraft.has_home and self._installed is airspace
        return self._laptop | holding({Condition.FENCE_UNCONFIRMED: aircraft and aircraft.has_gps and not active})

    @property
    def can_correct(self) -> bool:
        return self._is_disarmed and not self._briefing.shadow and bool(corrections(self._situation.parameters or {}))

    def correct_parameters(self) -> str | None:
        """Returns why not, or None."""
        if not self.can_correct:
            return "Parameters are set only when they need it, on a disarmed aircraft, and not in shadow mode"
        self._corrections = corrections(self._situation.parameters or {})
        return None

    async def run(self, vehicle: VehicleSetup) -> None:
        read_s = 0.0
        while True:
            if self._situation.telemetry and self._situation.telemetry.is_px4:
                changes, self._corrections = self._corrections, {}
                await vehicle.write_parameters(changes)
                is_due = self._is_disarmed and time.monotonic() - read_s > _REREAD_S
                if changes or is_due or self._situation.parameters is None:
                    await self._read(vehicle)
                    read_s = time.monotonic()
                await self._install_fence(vehicle)
            await asyncio.sleep(0.2)

    @property
    def _is_disarmed(self) -> bool:
        return Condition.NO_TELEMETRY not in self._situation.conditions and not self._situation.aircraft.armed

    async def _read(self, vehicle: VehicleSetup) -> None:
        if not self._briefing.mission.vehicle.simulated:
            self._laptop = await asyncio.to_thread(_laptop_conditions, Path(self._briefing.log).parent)
        values = await vehicle.read_parameters(PARAMETER_TYPES)
        if values != self._situation.parameters:
            self._situation.parameters = values
            self._publish(ParametersRead(values=values))

    async def _install_fence(self, vehicle: VehicleSetup) -> None:
        airspace = self._situation.airspace
        if not (airspace and airspace.takeoff_deg and airspace.has_room_at_takeoff) or self._briefing.shadow:
            return
        if self._installed is not airspace and self._is_disarmed:
            self._installed = airspace if await vehicle.install_fence(airspace.rings_in_degrees()) else None


def _laptop_conditions(log_folder: Path) -> set[Condition]:
    battery, free_bytes = psutil.sensors_battery(), 0
    with contextlib.suppress(OSError):
        free_bytes = shutil.disk_usage(log_folder).free
    checks = {
        Condition.DISK_LOW: free_bytes < MIN_FREE_BYTES,
        Condition.LAPTOP_POWER: battery and not battery.power_plugged and battery.percent < _MIN_LAPTOP_PERCENT,
    }
    return holding(checks)
