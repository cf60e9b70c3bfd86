"""`bench abort`: many presses in one simulated flight, timed to the wire, while the planner loads every core."""

import asyncio
import random
import tempfile
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import psutil

from groundstation.experiments.drills.phone import NoBrowser, Phone, open_phone
from groundstation.experiments.drills.rig import Rig, Window, rigged, until
from groundstation.experiments.drills.script import Script
from groundstation.experiments.drills.site import open_ground_mission
from groundstation.messages import Action

TARGETS_S = {"window": 0.02, "phone": 0.05, "gap": 0.1}
_UNDER_WAY_M_S = 0.2
Report = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Figure:
    """In seconds. `value` is the 99th percentile of the presses, or the longest gap. None is not measured."""

    name: str
    target: float
    value: float | None = None
    median: float | None = None
    worst: float | None = None
    count: int = 0

    @classmethod
    def of(cls, name: str, times_s: list[float], percentile: float) -> "Figure":
        if not times_s:
            return cls(name, TARGETS_S[name])
        value, median, worst = np.percentile(times_s, [percentile, 50, 100]).tolist()
        return cls(name, TARGETS_S[name], value, median, worst, len(times_s))

    @property
    def words(self) -> str:
        if self.value is None or self.median is None:
            return "not measured"
        return f"{1000 * self.value:.1f} ms (target {1000 * self.target:g} ms, median {1000 * self.median:.1f} ms)"


@dataclass(frozen=True)
class Timing:
    results: list[Figure]
    cpu_busy_share: float
    warnings: list[str]


def time_aborts(presses: int, report: Report) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        return asyncio.run(_time_aborts(presses, report, Path(folder) / "flight.mcap"))


async def _time_aborts(presses: int, report: Report, log: Path) -> Timing:
    Script.BUSY.give(log)
    mission = open_ground_mission("abort timing", np.random.default_rng(0), height_m=4, fence_m=80, gps=False)
    phone_s, warnings = [], []
    async with rigged(mission, log, seed=0) as rig:
        window = await rig.open_window()
        async with AsyncExitStack() as browser:
            try:
                phone = await browser.enter_async_context(open_phone((await rig.share()).page_url))
                await phone.press_abort()  # The test that preflight asks of every supervisor.
            except NoBrowser as error:
                phone = None
                warnings.append(f"The phone page was not timed. {error}")
            await rig.take_off()
            started_s = time.monotonic()
            psutil.cpu_percent()
            if phone:
                phone_s = await _time_presses(rig, phone, presses, partial(report, "Pressing on the page"))
        if phone:  # Its supervisor has gone, which the station answers with a hold.
            await rig.pilot.until_offered(Action.RELEASE)
            await rig.pilot.press(Action.RELEASE)
            await _resume(rig)
        window_s = await _time_presses(rig, window, presses, partial(report, "Pressing in the window"))
        busy_share = psutil.cpu_percent() / 100
        sent_s = [setpoint.time_s for setpoint in rig.wire.setpoints if setpoint.time_s > started_s]
        gaps_s = [after - before for before, after in pairwise([*sent_s, time.monotonic()])]
    figures = [Figure.of("window", window_s, 99), Figure.of("phone", phone_s, 99), Figure.of("gap", gaps_s, 100)]
    return Timing(figures, busy_share, warnings)


async def _time_presses(rig: Rig, hand: Window | Phone, count: int, report: Callable[[int, int], None]) -> list[float]:
    times_s = []
    for done in range(1, count + 1):
        times_s.append(await _time_press(rig, hand))
        if isinstance(hand, Phone):
            await hand.release()
        await _resume(rig)
        report(done, count)
    return times_s


async def _resume(rig: Rig) -> None:
    await rig.pilot.until_offered(Action.RESUME)
    await rig.pilot.press(Action.RESUME)


async def _time_press(rig: Rig, hand: Window | Phone) -> float:
    sent = rig.wire.setpoints
    while True:
        await until(lambda: sent[-1].speed_m_s > _UNDER_WAY_M_S and not sent[-1].braking, "the aircraft to move")
        await asyncio.sleep(random.uniform(0, 0.1))  # Out of step with the core's tick and with the video.
        if not sent[-1].braking:
            break
    first = len(sent)
    pressed_s = await hand.press_abort()

    def braking_s() -> list[float]:
        return [each.time_s for each in sent[first:] if each.braking and each.time_s >= pressed_s]

    await until(braking_s, "a braking setpoint", 5)
    return braking_s()[0] - pressed_s
