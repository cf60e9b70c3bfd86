"""Writes messages to an MCAP file, from a thread of its own so that a slow disk delays nobody."""

import json
import queue
import threading
import time
from pathlib import Path

from mcap.writer import Writer

from groundstation.messages import Message

FORMAT_VERSION = "1"
_FLUSH_PERIOD_S = 0.5
_MAX_WAITING = 20_000


class Recorder:
    def __init__(self, path: Path) -> None:
        self.failed = False
        self._waiting: queue.Queue[tuple[int, Message] | None] = queue.Queue()
        self._thread = threading.Thread(target=self._write_all, args=(path,), daemon=True)
        self._thread.start()

    def record(self, message: Message) -> None:
        self.failed |= self._waiting.qsize() > _MAX_WAITING
        if not self.failed:
            self._waiting.put((time.time_ns(), message))

    def close(self) -> None:
        self._waiting.put(None)
        self._thread.join(timeout=10)

    def _write_all(self, path: Path) -> None:
        try:
            with path.open("ab") as file:
                writer = Writer(file)
                writer.start(library="groundstation")
                writer.add_metadata("groundstation", {"format": FORMAT_VERSION})
                self._drain(writer)
                writer.finish()
        except OSError:
            self.failed = True

    def _drain(self, writer: Writer) -> None:
        channels: dict[str, int] = {}
        flushed_ns = 0
        for time_ns, message in iter(self._waiting.get, None):
            if message.kind not in channels:
                schema = json.dumps(message.model_json_schema()).encode()
                schema_id = writer.register_schema(f"groundstation.{type(message).__name__}", "jsonschema", schema)
                channels[message.kind] = writer.register_channel(f"/{message.kind}", "json", schema_id)
            writer.add_message(channels[message.kind], time_ns, message.model_dump_json().encode(), time_ns)
            if time_ns - flushed_ns > _FLUSH_PERIOD_S * 1e9:
                writer.flush()
                flushed_ns = time_ns
