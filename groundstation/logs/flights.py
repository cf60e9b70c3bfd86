"""Divides a run's messages into one file for each flight.

Nobody knows when a flight will begin, and a kill must lose nothing. So on the ground a new log is begun every
minute, and the last two are written side by side. At Start the older becomes the flight's.
"""

import os
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

from groundstation.logs.encoding import Logged
from groundstation.logs.places import free_name, logbook_folder
from groundstation.logs.writer import LogWriter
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
)

BEFORE_ARMING_S = 60.0
AFTER_LANDING_S = 5.0
_MAX_OLD_ORDERS = 200
_STANDING = (Briefing, PlannerReady, ParametersRead, Boundary, Failure)
Timed = tuple[int, Logged]


class FlightFiles:
    """A file that the pilot named is kept from the start."""

    def __init__(self, first: Path) -> None:
        self._first = self._name = first
        self._takes = [_Take(first)]
        self._is_kept, self._has_armed = first.parent != logbook_folder(), False
        """Whether the oldest take stays, whatever happens."""
        self._landed_ns: int | None = None
        self._standing: dict[type, Timed] = {}
        self._orders: deque[Timed] = deque(maxlen=_MAX_OLD_ORDERS)
        self._chores = ThreadPoolExecutor(1)
        self._sync: Future[None] | None = None
        self._synced_ns = 0

    def add(self, time_ns: int, message: Logged) -> None:
        is_flying = isinstance(message, Status) and message.phase is not Phase.ON_GROUND
        if self._landed_ns and (is_flying or time_ns - self._landed_ns > AFTER_LANDING_S * 1e9):
            self._finish()
        if is_flying:
            self._keep()
        elif not self._is_kept and time_ns - (self._takes[-1].began_ns or time_ns) > BEFORE_ARMING_S * 1e9:
            if len(self._takes) > 1:
                self._takes.pop(0).discard()
            self._begin_take(time_ns)
        for take in self._takes:
            take.add(time_ns, message)
        self._follow(time_ns, message)
        if self._is_kept and time_ns - self._synced_ns > 1e9 and (self._sync is None or self._sync.done()):
            self._sync, self._synced_ns = self._chores.submit(_sync, self._takes[0].path), time_ns

    def flush(self) -> None:
        for take in self._takes:
            take.writer.flush()

    def close(self) -> None:
        if self._is_kept:
            self._finish()
        for take in self._takes:
            take.discard()
        self._chores.shutdown()

    def _follow(self, time_ns: int, message: Logged) -> None:
        if type(message) in _STANDING:
            self._standing[type(message)] = time_ns, message
        match message:
            case Command() | Reply():
                self._orders.append((time_ns, message))
            case Telemetry(armed=True):
                self._has_armed |= self._is_kept
            case Status(phase=Phase.ON_GROUND) if self._has_armed and not self._landed_ns:
                self._landed_ns, self._name = time_ns, free_name(self._first, self._first.suffix)
                self._orders.clear()
                self._standing.pop(Failure, None)
                self._begin_take(time_ns)
            case Snapshot():
                self._chores.submit(_save_photo, self._takes[0].path, message)

    def _begin_take(self, now_ns: int) -> None:
        """It opens with what still stands: the mission, the fence, and the pilot's overrides."""
        self._takes.append(take := _Take(free_name(self._first, "_waiting.part")))
        for happened_ns, message in (*self._standing.values(), *self._orders):
            named = message.model_copy(update={"log": str(self._name)}) if isinstance(message, Briefing) else message
            take.add(now_ns, named, happened_ns)

    def _keep(self) -> None:
        while len(self._takes) > 1:
            self._takes.pop().discard()
        if not self._is_kept and self._takes[0].path != self._first:
            self._takes[0].rename(free_name(self._first, self._first.suffix))
        self._is_kept = True

    def _finish(self) -> None:
        take = self._takes.pop(0)
        take.writer.finish()
        take.close()
        self._chores.submit(_sync, take.path)
        self._is_kept, self._has_armed, self._landed_ns = False, False, None


class _Take:
    """A log being written. It stands in for its own file, since Windows renames only a closed one."""

    def __init__(self, path: Path) -> None:
        self.path, self._file = path, path.open("ab")
        self.began_ns: int | None = None
        self.writer = LogWriter(cast(IO[bytes], self))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def add(self, time_ns: int, message: Logged, happened_ns: int | None = None) -> None:
        self.began_ns = self.began_ns or time_ns
        self.writer.add(time_ns, message, happened_ns)

    def rename(self, path: Path) -> None:
        self._file.close()
        with suppress(OSError):  # Under its old name, it still records the flight.
            self.path = self.path.rename(path)
        self._file = self.path.open("ab")

    def discard(self) -> None:
        self._file.close()
        with suppress(OSError):
            self.path.unlink()


def _save_photo(log: Path, snapshot: Snapshot) -> None:
    """The log has it too, so a failure here loses nothing."""
    with suppress(OSError), free_name(log, f"_goal{snapshot.goal + 1}.jpg").open("xb") as file:
        file.write(snapshot.jpeg)


def _sync(log: Path) -> None:
    """Against a loss of power. It can take seconds, so the writing thread does not wait for it."""
    with suppress(OSError), log.open("r+b") as file:
        os.fsync(file.fileno())
