"""Records each flight to a file of its own, from a thread, so that a slow disk delays nobody."""

import queue
import threading
import time
from pathlib import Path

from groundstation.logs.encoding import Logged
from groundstation.logs.flights import FlightFiles, Timed
from groundstation.logs.writer import CHUNK_PERIOD_S

_MAX_WAITING = 50_000
_SLEPT_NS = 5 * 10**8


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
