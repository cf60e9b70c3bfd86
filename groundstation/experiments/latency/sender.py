"""Sends one 720p30 H.264 stream over RTP to several ports. It encodes beforehand, since an aircraft would do that."""

import socket
import time
from collections.abc import Callable
from fractions import Fraction

import av
import cv2
import numpy as np

from groundstation.experiments.latency.stamp import BITS, stamp
from groundstation.link.processes import LOOPBACK

WIDTH, HEIGHT, RATE_HZ = 1280, 720, 30
LOOP = 2**BITS
_X264 = {"preset": "superfast", "tune": "zerolatency", "b": "4M", "maxrate": "4M", "bufsize": "1M", "threads": "1"}
_KEY_EVERY = 32


class Sender:
    def __init__(self, ports: list[int], report: Callable[[int, int], None]) -> None:
        self.sent_s: list[float] = []
        """When each frame began to leave. Its stamp is its index, modulo LOOP."""
        self._ports, self._socket = ports, socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._container = av.open(self, "w", "rtp", {"rtpflags": "skip_rtcp", "packetsize": "1400"})
        self._stream = self._container.add_stream("libx264", RATE_HZ, _X264 | {"g": str(_KEY_EVERY)})
        self._stream.width, self._stream.height = WIDTH, HEIGHT
        noise = np.random.default_rng(0).integers(256, size=(HEIGHT // 12, WIDTH // 6, 3), dtype=np.uint8)
        scenery = cv2.resize(noise, (2 * WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
        self._loop: list[bytes] = []
        for number in range(LOOP):
            pixels = np.array(scenery[:, 3 * number : 3 * number + WIDTH], np.uint8)
            stamp(pixels, number)
            self._loop += map(bytes, self._stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
            report(number + 1, LOOP)

    def write(self, datagram: bytes) -> None:
        for port in self._ports:
            self._socket.sendto(datagram, (LOOPBACK, port))

    def send_next(self) -> None:
        """Waits until it is due."""
        count = len(self.sent_s)
        packet = av.Packet(self._loop[count % LOOP])
        packet.stream, packet.time_base, packet.pts, packet.dts = self._stream, Fraction(1, RATE_HZ), count, count
        time.sleep(max(0.0, self.sent_s[0] + count / RATE_HZ - time.monotonic()) if count else 0)
        self.sent_s.append(time.monotonic())
        self._container.mux(packet)

    def close(self) -> None:
        self._container.close()
        self._socket.close()
