"""Network namespaces that a test makes for itself, and a poor radio link between two of them."""

import ctypes
import os
import random
import select
import shutil
import struct
import subprocess
import sys
import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

_TUNSETIFF, _PLAIN_TUN = 0x400454CA, 0x1001


@contextmanager
def namespace():
    """The id of a process that holds a new, empty network. Nothing is left behind when it ends."""
    if sys.platform != "linux" or os.geteuid() != 0:
        pytest.skip("network namespaces need Linux and root")
    if missing := [name for name in ("ip", "unshare", "nsenter") if not shutil.which(name)]:
        pytest.skip(f"not installed: {', '.join(missing)}")
    holding = ["unshare", "--net", "sh", "-c", "echo ready; cat"]
    with subprocess.Popen(holding, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this system does not allow network namespaces")
        yield holder.pid


def inside(network):
    return ["nsenter", "--net", f"--target={network}"]


def ip(network, arguments):
    subprocess.run([*inside(network), "ip", *arguments.split()], check=True)


def enter(network):
    """Moves the calling thread."""
    with Path(f"/proc/{network}/ns/net").open() as handle:
        assert ctypes.CDLL(None).setns(handle.fileno(), 0) == 0


class Hotspot:
    """Carries IP packets between two networks, late and not all of them. Not every kernel has netem."""

    def __init__(self, addresses, delay_s, loss):
        self.delay_s, self.loss, self.offered = delay_s, loss, []
        """`offered` has the time and the bytes of each packet, either way."""
        self._ends, self._is_open = [self._plug(*each) for each in addresses.items()], True
        self._thread = threading.Thread(target=self._carry, daemon=True)
        self._thread.start()

    def close(self):
        self._is_open = False
        self._thread.join()
        for end in self._ends:
            os.close(end)

    def _plug(self, network, address):
        import fcntl

        with ThreadPoolExecutor(1, initializer=enter, initargs=[network]) as thread:
            end = thread.submit(os.open, "/dev/net/tun", os.O_RDWR).result()
        fcntl.ioctl(end, _TUNSETIFF, struct.pack("16sH22x", b"wifi", _PLAIN_TUN))
        for arguments in (f"address add {address}/24 dev wifi", "link set wifi up", "link set lo up"):
            ip(network, arguments)
        return end

    def _carry(self):
        rng, in_the_air = random.Random(0), deque()
        while self._is_open:
            for end in select.select(self._ends, [], [], 0.01)[0]:
                packet = os.read(end, 2**16)
                self.offered.append((time.monotonic(), len(packet)))
                if rng.random() >= self.loss:
                    in_the_air.append((time.monotonic() + self.delay_s, sum(self._ends) - end, packet))
            while in_the_air and in_the_air[0][0] <= time.monotonic():
                os.write(*in_the_air.popleft()[1:])
