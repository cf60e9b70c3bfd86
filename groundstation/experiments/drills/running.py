"""Flies one drill and has it judged."""

import asyncio
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from groundstation.experiments.drills.judge import Evidence, reaction_s, shortfalls
from groundstation.experiments.drills.rig import Rig, Shortfall, rigged, told_by, until
from groundstation.experiments.drills.site import open_ground_mission
from groundstation.experiments.drills.table import Drill
from groundstation.logs.reader import FlightLog
from groundstation.messages import Status
from planner.errors import InputError

_LATEST_FAULT_S = 1.0
_SETTLING_S = 25.0
_WATCH_S = 2.5


@dataclass(frozen=True)
class Result:
    name: str
    passed: bool
    reaction_ms: float | None
    shortfalls: list[str]
    aircraft: str


def run_drill(drill: Drill, seed: int, folder: Path) -> Result:
    """Its logs go into a new folder within `folder`."""
    return asyncio.run(_run(drill, seed, folder / drill.name))


async def _run(drill: Drill, seed: int, folder: Path) -> Result:
    # By name, so that a drill run alone is the same as among the others.
    rng = np.random.default_rng([seed, zlib.crc32(drill.name.encode())])
    gps = drill.may_have_gps and rng.random() < 0.5
    mission = open_ground_mission(drill.name, rng, drill.height_m, drill.fence_m, gps)
    aircraft = mission.simulator.aircraft
    problems: list[str] = []
    try:
        async with rigged(mission, folder / "flight.mcap", seed) as rig:
            sampling = asyncio.create_task(rig.keep_sampling())
            rig.cleanup.callback(sampling.cancel)
            await drill.prepare(rig)
            await rig.take_off()
            await asyncio.sleep(rng.uniform(0.2, _LATEST_FAULT_S))
            settled_s = await _break_and_watch(drill, rig, problems)
            await rig.sample()
    except Shortfall as error:
        return Result(drill.name, False, None, [str(error)], aircraft)
    wire = rig.wire
    evidence = Evidence(
        mission.fence, rig.fault_s, settled_s, rig.samples, wire.setpoints, wire.commands_s, wire.failsafes_s,
        shown=rig.pilot.told, logged=_logged_since(time.time() - time.monotonic() + rig.fault_s, folder),
    )  # fmt: skip
    problems += shortfalls(drill.expected, evidence)
    took_s = reaction_s(drill.expected.response, evidence)
    return Result(drill.name, not problems, None if took_s is None else round(1000 * took_s, 1), problems, aircraft)


async def _break_and_watch(drill: Drill, rig: Rig, problems: list[str]) -> float:
    """Returns when the aircraft settled."""
    expected, settled_s = drill.expected, float("inf")
    try:
        rig.mark_fault()
        await drill.fault(rig)
        with suppress(Shortfall):  # The judge says what was missing.
            await until(lambda: rig.has_been(expected.ending), "the aircraft", expected.within_s + _SETTLING_S)
            settled_s = time.monotonic()
            if drill.read_from_window and rig.window:
                rig.pilot.told[:] = [await rig.window.read()]
            await until(lambda: expected.is_told_in(rig.pilot.told), "the reason", _SETTLING_S)
        await drill.afterwards(rig)
        await asyncio.sleep(_WATCH_S)
    except Shortfall as error:
        problems.append(str(error))
    return settled_s


def _logged_since(unix_s: float, folder: Path) -> list[str]:
    told = []
    for log in folder.glob("*.mcap"):
        with suppress(InputError), FlightLog(log) as flight:  # A core that saw no flight has logged none.
            for _, status in flight.messages(Status, start_s=unix_s - flight.origin_ns / 1e9):
                told += told_by(status)
    return told
