"""Records each flight to a file of its own, from a thread, so that a slow disk delays nobody."""

import os
import queue
import threading
import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO

from groundstation.logs.encoding import Logged
from groundstation.logs.places import free_name, logbook_folder
from groundstation.logs.writer import CHUNK_PERIOD_S, LogWriter
from groundstation.messages import (
    Boundary,
    Briefing,
    Command,
    Failure,
    ParametersRead,
    Phase,
    PlannerReady,
    Reply,
    Snapshot,
    Status,
    Telemetry,
    VideoPacket,
)

BEFORE_ARMING_S = 60.0
AFTER_LANDING_S = 5.0
_MAX_WAITING = 50_000
_MAX_HELD_VIDEO_BYTES = 250 * 2**20
_MAX_OLD_ORDERS = 200
_SLEPT_NS = 5 * 10**8
_STANDING = (Briefing, PlannerReady, ParametersRead, Boundary, Failure)
Timed = tuple[int, Logged]


class Recorder:
    """`path` is the first flight's log, and exists already. Later flights are numbered after it."""

    def __init__(self, path: Path) -> None:
        self.failed = False
        self._clock_gap_ns = time.time_ns() - time.monotonic_ns()
        self._waiting: queue.SimpleQueue[Timed | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._write_all, args=(path,), daemon=True)
        self._thread.start()

    def record(self, message: Logged) -> None:
        """Never waits, from any thread."""
        self.failed |= self._waiting.qsize() > _MAX_WAITING
        if not self.failed:
            steady_ns = time.monotonic_ns()
            # The wall clock can step back, and the steady one stops while the laptop sleeps.
            if (gap_ns := time.time_ns() - steady_ns) > self._clock_gap_ns + _SLEPT_NS:
                self._clock_gap_ns = gap_ns
            self._waiting.put((steady_ns + self._clock_gap_ns, message))

    def close(self) -> None:
        self._waiting.put(None)
        self._thread.join(timeout=10)

    def _write_all(self, path: Path) -> None:
        try:
            flights = FlightFiles(path)
            while True:
                try:
                    timed = self._waiting.get(timeout=CHUNK_PERIOD_S / 2)
                except queue.Empty:
                    flights.flush()
                    continue
                if timed is None:
                    return flights.close()
                flights.add(*timed)
        except Exception as error:
            self.failed = True
            if not isinstance(error, OSError):
                raise


class FlightFiles:
    """Until a flight begins, the last minute waits in memory. A file that the pilot named is written from the start."""

    def __init__(self, first: Path) -> None:
        self._first = self._path = first
        # Opened now, so that preflight knows whether it can be written.
        self._file: IO[bytes] = first.open("ab")
        self._writer = LogWriter(self._file)
        self._lead_in = _LeadIn()
        self._is_writing, self._has_armed = first.parent != logbook_folder(), False
        self._landed_ns: int | None = None
        self._chores = ThreadPoolExecutor(1)
        self._sync: Future[None] | None = None
        self._synced_ns = 0

    def add(self, time_ns: int, message: Logged) -> None:
        is_flying = isinstance(message, Status) and message.phase is not Phase.ON_GROUND
        if self._landed_ns and (is_flying or time_ns - self._landed_ns > AFTER_LANDING_S * 1e9):
            self._finish()
        if is_flying and not self._is_writing:
            self._begin(time_ns)
        self._lead_in.add(time_ns, message, is_recorded=self._is_writing and not self._landed_ns)
        if not self._is_writing:
            return
        self._writer.add(time_ns, message)
        match message:
            case Telemetry(armed=True):
                self._has_armed = True
            case Status(phase=Phase.ON_GROUND) if self._has_armed:
                self._landed_ns = self._landed_ns or time_ns
            case Snapshot():
                self._chores.submit(_save_photo, self._path, message)
        if time_ns - self._synced_ns > 1e9 and (self._sync is None or self._sync.done()):
            self._sync, self._synced_ns = self._chores.submit(_sync, self._path), time_ns

    def flush(self) -> None:
        if self._is_writing:
            self._writer.flush()

    def close(self) -> None:
        if self._is_writing:
            self._finish()
        elif not self._file.closed:  # There was no flight, and it holds no message.
            self._file.close()
            self._first.unlink()
        self._chores.shutdown()

    def _begin(self, now_ns: int) -> None:
        if self._file.closed:
            self._path = free_name(self._first, self._first.suffix, first_number=2)
            self._file = self._path.open("xb")
            self._writer = LogWriter(self._file)
        self._is_writing = True
        for time_ns, message, happened_ns in self._lead_in.take(now_ns):
            named = message.model_copy(update={"log": str(self._path)}) if isinstance(message, Briefing) else message
            self._writer.add(time_ns, named, happened_ns)
            time.sleep(0)  # Hands the interpreter to the control loop, if it is waiting.

    def _finish(self) -> None:
        with self._file:
            self._writer.finish()
        self._chores.submit(_sync, self._path)
        self._is_writing, self._has_armed, self._landed_ns = False, False, None


class _LeadIn:
    """The last minute, and from before it what still stands: the mission, the fence, and the pilot's overrides."""

    def __init__(self) -> None:
        self._recent: deque[Timed] = deque()
        self._standing: dict[type, Timed] = {}
        self._orders: deque[Timed] = deque(maxlen=_MAX_OLD_ORDERS)
        self._video_bytes = 0

    def add(self, time_ns: int, message: Logged, is_recorded: bool) -> None:
        if is_recorded:
            self._keep_if_standing((time_ns, message))
            return
        self._recent.append((time_ns, message))
        self._video_bytes += _video_size(message)
        while time_ns - self._recent[0][0] > BEFORE_ARMING_S * 1e9 or self._video_bytes > _MAX_HELD_VIDEO_BYTES:
            oldest = self._recent.popleft()
            self._video_bytes -= _video_size(oldest[1])
            self._keep_if_standing(oldest)
            if isinstance(oldest[1], Command | Reply):
                self._orders.append(oldest)

    def take(self, now_ns: int) -> list[tuple[int, Logged, int | None]]:
        start_ns = self._recent[0][0] if self._recent else now_ns
        older = [(start_ns, message, time_ns) for time_ns, message in (*self._standing.values(), *self._orders)]
        taken = [*older, *((time_ns, message, None) for time_ns, message in self._recent)]
        for timed in self._recent:
            self._keep_if_standing(timed)
        self._standing.pop(Failure, None)
        self._recent.clear()
        self._orders.clear()
        self._video_bytes = 0
        return taken

    def _keep_if_standing(self, timed: Timed) -> None:
        if type(timed[1]) in _STANDING:
            self._standing[type(timed[1])] = timed


def _video_size(message: Logged) -> int:
    return len(message.data) if isinstance(message, VideoPacket) else 0


def _save_photo(log: Path, snapshot: Snapshot) -> None:
    """The log has it too, so a failure here loses nothing."""
    with suppress(OSError), free_name(log, f"_goal{snapshot.goal + 1}.jpg").open("xb") as file:
        file.write(snapshot.jpeg)


def _sync(log: Path) -> None:
    """Against a loss of power. It can take seconds, so the writing thread does not wait for it."""
    with suppress(OSError), log.open("r+b") as file:
        os.fsync(file.fileno())
