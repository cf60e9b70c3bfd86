"""`bench review`: each reader runs in a process of its own, on a log that was just written."""

import multiprocessing
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
from mcap.reader import make_reader

from groundstation.experiments.long_flight import write_long_flight
from groundstation.logs import series
from groundstation.logs.reader import FlightLog
from groundstation.logs.video import Player
from planner.errors import InputError

SEEKS, PERCENTILE = 100, 95
_BYTES_EACH_HOUR, _THIN_BYTES_EACH_HOUR = 2.0e9, 0.2e9


@dataclass(frozen=True)
class Figure:
    name: str
    unit: str
    value: float
    baseline: float
    target: float


@dataclass(frozen=True)
class Timing:
    results: list[Figure]
    hours: float
    log_mb: float
    seek_median_s: float


def time_review(hours: float, thin: bool, report: Callable[[str, int, int], None]) -> Timing:
    length_s = round(hours * 3600)
    moments_s = np.random.default_rng(0).uniform(0, length_s - 0.1, SEEKS).tolist()
    with tempfile.TemporaryDirectory() as folder:
        needed = hours * (_THIN_BYTES_EACH_HOUR if thin else _BYTES_EACH_HOUR)
        if shutil.disk_usage(folder).free < needed:
            raise InputError(f"The benchmark's log needs {needed / 1e9:.1f} GB free in {Path(folder).parent}.")
        write_long_flight(path := Path(folder) / "long.mcap", length_s, thin, report)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
            open_s, seeks_s, memory_mb = pool.submit(_review, path, moments_s).result()
            pass_s, reached_s, pass_mb = pool.submit(_plain_pass, path, moments_s).result()
        seek_s, reach_s = np.percentile([seeks_s, reached_s], PERCENTILE, axis=1).tolist()
        results = [
            Figure("open", "s", open_s, pass_s, 1.0),
            Figure("seek", "s", seek_s, reach_s, 0.1),
            Figure("memory", "MB", memory_mb, pass_mb, 500),
        ]
        return Timing(results, hours, path.stat().st_size / 1e6, float(np.median(seeks_s)))


def _review(path: Path, moments_s: list[float]) -> tuple[float, list[float], float]:
    """Opening is all that replay first shows. A seek is the state, and the video's frame at full size."""

    def seek(time_s: float) -> float:
        began_s = time.perf_counter()
        assert log.state_at(time_s) and player.picture_at(time_s)
        return time.perf_counter() - began_s

    with _memory_mb() as used_mb:
        began_s = time.perf_counter()
        with FlightLog(path) as log:
            player = Player(log)
            plotted = [series.read(log, name, points=4000) for name in ("height", "speed")]
            assert log.summary.duration_s and log.events and log.briefing.goals and plotted
            seek(0.0)
            open_s, seeks_s = time.perf_counter() - began_s, list(map(seek, moments_s))
    return open_s, seeks_s, max(used_mb)


def _plain_pass(path: Path, moments_s: list[float]) -> tuple[float, list[float], float]:
    """It only reads the records: it parses no message, and decodes no video."""
    waiting_s, reached_s, origin_ns = sorted(moments_s, reverse=True), [], None
    with _memory_mb() as used_mb, path.open("rb") as file:
        began_s = time.perf_counter()
        for _, _, message in make_reader(file).iter_messages():
            origin_ns = origin_ns or message.log_time
            while waiting_s and message.log_time - origin_ns >= waiting_s[-1] * 1e9:
                waiting_s.pop()
                reached_s.append(time.perf_counter() - began_s)
        pass_s = time.perf_counter() - began_s
    return pass_s, reached_s, max(used_mb)


@contextmanager
def _memory_mb() -> Iterator[list[float]]:
    """The whole process's resident size, every 20 ms."""
    process, done = psutil.Process(), threading.Event()
    sizes_mb = [process.memory_info().rss / 1e6]

    def watch() -> None:
        while not done.wait(0.02):
            sizes_mb.append(process.memory_info().rss / 1e6)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield sizes_mb
    finally:
        done.set()
