"""The log's own index: every few seconds, a digest of the chunks since the last, stored as an attachment.

A reader needs only the digests' heads to open a flight. Whatever no digest covers, it indexes in the same way.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import zstandard
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from groundstation.logs.columns import COLUMNS, PLACE
from groundstation.logs.container import DamageError, decompress
from groundstation.logs.events import Sieve
from groundstation.messages import Message, Telemetry
from planner.interface import Array

SPAN_S = 10.0
ATTACHMENT = "groundstation/index", "application/x-groundstation-index"

_Time = Annotated[float, Field(ge=0, le=5e9)]


class Head(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    origin_ns: NonNegativeInt
    """The time of the log's first message, from which all others count."""
    start: NonNegativeInt
    end: NonNegativeInt
    """The bytes of the file that it covers. The digest lies at `end`, unless another program has rewritten the log."""
    first_s: _Time
    last_s: _Time
    clock_s: float | None
    """What the station's steady clock read at the origin, by this span's telemetry."""
    topics: dict[int, str]
    shapes: dict[str, tuple[NonNegativeInt, Annotated[int, Field(ge=0, le=10**6)]]]
    """The columns and rows of each kind's table, in the order in which they are stored."""
    notable: list[tuple[_Time, str]]


@dataclass(frozen=True)
class Digest:
    head: Head
    body: bytes

    def pack(self) -> bytes:
        head = _compress(self.head.model_dump_json().encode())
        return len(head).to_bytes(4, "little") + head + self.body


class Indexer:
    def __init__(self, start: int) -> None:
        self.origin_ns: int | None = None
        self.time_s = 0.0
        self._sieve = Sieve()
        self._received_s: float | None = None
        self._first_s: float | None
        self._begin(start)

    @property
    def is_due(self) -> bool:
        return self._first_s is not None and self.time_s - self._first_s >= SPAN_S

    def add(self, time_ns: int, message: Message, chunk: int, ordinal: int) -> Message | None:
        """Returns the message if it is notable."""
        self.origin_ns = time_ns if self.origin_ns is None else self.origin_ns
        # Format 1 used the wall clock, which can step back.
        self.time_s = time_s = max(self.time_s, (time_ns - self.origin_ns) / 1e9)
        self._first_s = time_s if self._first_s is None else self._first_s
        values = [get(message) for get in COLUMNS.get(message.kind, {}).values()]
        self._rows[message.kind].append([time_s, chunk, ordinal, *values])
        if isinstance(message, Telemetry) and message.received_s != self._received_s:
            self._received_s = message.received_s
            self._clocks_s.append(message.received_s - time_s)
        if notable := self._sieve.notable(message):
            self._notable.append((time_s, notable.model_dump_json()))
        return notable

    def finish(self, end: int, topics: dict[int, str]) -> Digest | None:
        """None if nothing has come since the last."""
        if self._first_s is None or self.origin_ns is None:
            return None
        tables = {kind: np.array(rows, "<f8").T for kind, rows in self._rows.items()}
        head = Head(
            origin_ns=self.origin_ns,
            start=self._start,
            end=end,
            first_s=self._first_s,
            last_s=self.time_s,
            clock_s=max(filter(np.isfinite, self._clocks_s), default=None),
            topics=topics,
            shapes={kind: table.shape for kind, table in tables.items()},
            notable=self._notable,
        )
        self._begin(end)
        return Digest(head, _compress(b"".join(table.tobytes() for table in tables.values())))

    def _begin(self, start: int) -> None:
        self._start = start
        self._first_s = None
        self._rows: dict[str, list[list[float | None]]] = defaultdict(list)
        self._notable: list[tuple[float, str]] = []
        self._clocks_s: list[float] = []


def unpack_tables(shapes: dict[str, tuple[int, int]], body: bytes) -> dict[str, Array]:
    """A table's first axis is its columns."""
    data, tables, start = decompress(body), {}, 0
    if len(data) != 8 * sum(width * rows for width, rows in shapes.values()):
        raise DamageError
    for kind, (width, rows) in shapes.items():
        if width < len(PLACE):
            raise DamageError
        tables[kind] = np.frombuffer(data, "<f8", width * rows, 8 * start).reshape(width, rows)
        start += width * rows
    return tables


def _compress(data: bytes) -> bytes:
    return zstandard.ZstdCompressor(write_checksum=True).compress(data)
