"""Starts the station's own processes. Settings travel on standard input, where other users cannot read them."""

import gc
import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import psutil
from pydantic import BaseModel

LOOPBACK = "127.0.0.1"
_NICENESS = 5
_THREAD_TURN_S = 0.001
_Settings = TypeVar("_Settings", bound=BaseModel)


def spawn(module: str, settings: BaseModel) -> subprocess.Popen[bytes]:
    # In a process group of its own, so that Ctrl-C or a closed terminal cannot kill it in flight.
    process = subprocess.Popen(
        [sys.executable, "-m", module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=Path(__file__).parents[2],
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
    assert process.stdin
    process.stdin.write(settings.model_dump_json().encode() + b"\n")
    process.stdin.flush()
    return process


def read_settings(kind: type[_Settings]) -> _Settings:
    return kind.model_validate_json(sys.stdin.buffer.readline())


def stay_responsive() -> None:
    """For a process that carries Abort, once it has loaded. A full collection took 40 ms, and a thread's turn 5 ms."""
    gc.freeze()
    sys.setswitchinterval(_THREAD_TURN_S)


def yield_to_flight() -> None:
    """Lowers this process's priority. Call it before starting threads, which on Linux each keep their own."""
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
        return
    os.nice(_NICENESS)
    # Linux can share the processors equally among sessions, and `spawn` gives each process its own.
    with suppress(OSError):
        Path("/proc/self/autogroup").write_text(str(_NICENESS))


def stop(process: subprocess.Popen[bytes]) -> None:
    with process:
        process.kill()


def free_port(kind: socket.SocketKind) -> int:
    with socket.socket(socket.AF_INET, kind) as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])
