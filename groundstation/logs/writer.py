"""Writes one log file: the messages, Foxglove's copies of some, and the index."""

import json
import platform
from collections.abc import Callable
from functools import cache
from importlib.metadata import distributions
from typing import IO, Any

from mcap.writer import Writer

from groundstation.logs import encoding, foxglove
from groundstation.logs.encoding import Logged
from groundstation.logs.events import Narrator
from groundstation.logs.index import ATTACHMENT, Indexer
from groundstation.messages import CameraAddress, Invitation, Mavlink

CHUNK_PERIOD_S = 0.5
_LIBRARIES = ("groundstation", "av", "mavsdk", "numpy", "opencv-python-headless", "torch")


class LogWriter:
    def __init__(self, file: IO[bytes], metadata: dict[str, str] | None = None) -> None:
        """`metadata` describes the computer that recorded it; None is this one."""
        self._file = file
        # Chunks end only in `flush`, so that the offset of each is known as it begins.
        self._writer = Writer(file, chunk_size=2**62)
        self._writer.start(library="groundstation")
        self._writer.add_metadata(encoding.METADATA, (metadata or _versions()) | {"format": str(encoding.FORMAT)})
        file.flush()
        self._indexer, self._narrator, self._mirror = Indexer(file.tell()), Narrator(), foxglove.Mirror()
        self._channels: dict[str, int] = {}
        self._chunk, self._chunk_ns, self._ordinal, self._time_ns = file.tell(), 0, 0, 0

    def add(self, time_ns: int, message: Logged, happened_ns: int | None = None) -> None:
        """`happened_ns` is for a message from before the log began."""
        if isinstance(message, Invitation | CameraAddress):  # They hold secrets.
            return
        if self._ordinal and time_ns - self._chunk_ns > CHUNK_PERIOD_S * 1e9:
            self.flush()
        self._time_ns = time_ns = max(time_ns, self._time_ns)
        events = []
        if not isinstance(message, Mavlink):
            notable = self._indexer.add(time_ns, message, self._chunk, self._ordinal)
            events = self._narrator.tell(0, notable) if notable else []
        topic = f"/{encoding.KINDS[type(message)]}"
        self._write(topic, lambda: encoding.schema(message), encoding.to_stored(message, time_ns), happened_ns)
        for topic, name, content in self._mirror.copies(message, events, time_ns):
            self._write(topic, lambda: (name, foxglove.SCHEMAS[name]), json.dumps(content).encode())  # noqa: B023

    def flush(self) -> None:
        self._writer.flush()
        if self._indexer.is_due:
            self._write_digest()
        self._chunk, self._ordinal = self._file.tell(), 0

    def finish(self) -> None:
        self._writer.flush()
        self._write_digest()
        self._writer.finish()
        self._file.flush()

    def _write(
        self, topic: str, schema: Callable[[], tuple[str, dict[str, Any]]], data: bytes, happened_ns: int | None = None
    ) -> None:
        if topic not in self._channels:
            name, described = schema()
            schema_id = self._writer.register_schema(name, "jsonschema", json.dumps(described).encode())
            self._channels[topic] = self._writer.register_channel(topic, "json", schema_id)
        self._chunk_ns = self._chunk_ns if self._ordinal else self._time_ns
        self._ordinal += 1
        self._writer.add_message(self._channels[topic], self._time_ns, data, happened_ns or self._time_ns)

    def _write_digest(self) -> None:
        topics = {channel: topic for topic, channel in self._channels.items()}
        if digest := self._indexer.finish(self._file.tell(), topics):
            self._writer.add_attachment(self._time_ns, self._time_ns, *ATTACHMENT, digest.pack())
            self._file.flush()


@cache
def _versions() -> dict[str, str]:
    libraries = {name: found.version for name in _LIBRARIES for found in distributions(name=name)}
    return libraries | {"python": platform.python_version(), "system": f"{platform.system()} {platform.release()}"}
