"""A camera's newest whole picture, whatever the source, through any number of dropouts."""

import threading
from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import av

from groundstation.messages import CameraTrouble, VideoPacket
from groundstation.mission.cameras import without_secrets
from groundstation.video.coding import Decoder, Encoder, Picture
from groundstation.video.packets import Coded
from groundstation.video.sources import connect
from planner.errors import InputError

_RETRY_S = 0.3
_LET_GO_S = 0.1
_MAX_WAITING = 300
_FAR_BEHIND = 10
_UNDECODABLE_S = 5.0
_UNDECODABLE = "Video arrives, but no whole picture. Check the link, and have the sender send a key frame each second."
_CAUSES: dict[type, str] = {
    av.HTTPNotFoundError: "It has no stream at that path",
    av.ExitError: "It does not answer",
}


class WrongPassword(InputError):
    """Never tried again, since cameras lock out a client that keeps trying."""


class Feed:
    """A thread of its own drains the camera, so a slow reader skips pictures and never gets an old one."""

    def __init__(self, url: str, with_packets: bool = False) -> None:
        """`with_packets` adds the whole stream, as the log keeps it."""
        self._url, self._with_packets = url, with_packets
        self._waiting: list[Coded | Picture | CameraTrouble | Exception] = []
        self._overflowed = False
        self._news, self._closed = threading.Condition(), threading.Event()
        self._decoder, self._encoder = Decoder(), Encoder()
        self._trouble: CameraTrouble | None = None
        self._undecoded_since_s: float | None = None
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """From any thread. It waits a moment for the port or device to be free again."""
        with self._news:
            self._closed.set()
            self._news.notify()
        self._reader.join(_LET_GO_S)

    def __iter__(self) -> Iterator[Picture | VideoPacket | CameraTrouble]:
        """Each trouble is told once. Raises InputError for a taken port, a wrong password or an unplayable file."""
        while True:
            with self._news:
                self._news.wait_for(lambda: self._waiting or self._closed.is_set())
                batch, self._waiting = self._waiting, []
            if self._closed.is_set():
                return
            for item in batch:
                if isinstance(item, Exception):
                    raise item
                if isinstance(item, CameraTrouble):
                    yield from self._tell(item)
                elif isinstance(item, Picture):
                    self._trouble = None
                    yield item
                    yield from self._encoder.encode(item.frame) if self._with_packets else ()
            if coded := [item for item in batch if isinstance(item, Coded)]:
                yield from self._decode(coded)
                yield from (item.packet for item in coded if self._with_packets)

    def _decode(self, batch: list[Coded]) -> Iterator[Picture | CameraTrouble]:
        last_key = max((index for index, coded in enumerate(batch) if coded.packet.key_frame), default=0)
        if last_key > _FAR_BEHIND:
            self._decoder.reset()
            batch = batch[last_key:]
        newest = None
        for coded in batch:
            newest = self._decoder.decode(coded) or newest
        if newest:
            self._trouble = self._undecoded_since_s = None
            yield newest
            return
        self._undecoded_since_s = self._undecoded_since_s or batch[0].received_s
        if batch[-1].received_s - self._undecoded_since_s > _UNDECODABLE_S:
            yield from self._tell(CameraTrouble(reason=_UNDECODABLE))

    def _tell(self, trouble: CameraTrouble) -> Iterator[CameraTrouble]:
        if trouble != self._trouble:
            self._trouble = trouble
            yield trouble

    def _read(self) -> None:
        while not self._closed.is_set():
            try:
                for item in connect(self._url):
                    if self._closed.is_set():
                        return
                    if item:
                        self._post(item)
            except av.HTTPUnauthorizedError:
                self._post(WrongPassword(f"{without_secrets(self._url)} refused the user name or password."))
                return
            except (av.FFmpegError, OSError) as error:
                # Never the error's own text, which repeats the address.
                cause = _CAUSES.get(type(error), error.strerror)
                self._post(CameraTrouble(reason=f"No video from {without_secrets(self._url)}: {cause}."))
            except Exception as error:
                self._post(error)
                return
            self._closed.wait(_RETRY_S)

    def _post(self, item: Coded | Picture | CameraTrouble | Exception) -> None:
        with self._news:
            if isinstance(item, Picture) or len(self._waiting) >= _MAX_WAITING:
                self._waiting.clear()
                self._overflowed = True
            if isinstance(item, Coded) and self._overflowed:
                item, self._overflowed = replace(item, follows_on=False), False
            self._waiting.append(item)
            self._news.notify()
