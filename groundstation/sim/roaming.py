"""Lets the pilot look round a town and photograph it. Another process draws it, so the window needs no OpenGL."""

import threading

from pydantic import BaseModel, ConfigDict

from groundstation.link.processes import spawn, stop
from groundstation.mission.schema import Rehearsal
from planner.errors import InputError
from planner.interface import Pose

HEIGHTS_M = (5.0, 45.0)


class Move(BaseModel):
    to: Pose | None = None
    """None stays."""
    jumps: bool = False
    """A jump rises over whatever stands at its end. A step stops short of it."""
    photographs: bool = False


class View(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    pose: Pose
    jpeg: bytes
    is_blocked: bool
    can_take_off: bool
    """Whether the climb from the ground to here is clear."""
    plan_jpeg: bytes = b""
    """With the first view: the town from above, with north at the top."""


class Roamer:
    """It starts in a hover over the rehearsal's takeoff point."""

    def __init__(self, rehearsal: Rehearsal) -> None:
        self._process, self._turn = spawn("groundstation.sim.viewfinder", rehearsal), threading.Lock()

    def move(self, move: Move) -> View:
        """Waits for the picture."""
        process = self._process
        assert process.stdin and process.stdout
        try:
            with self._turn:
                process.stdin.write(move.model_dump_json().encode() + b"\n")
                process.stdin.flush()
                return View.model_validate_json(process.stdout.readline())
        except (OSError, ValueError) as error:
            raise InputError("The town cannot be drawn. It needs OpenGL 3.3; `doctor` says more.") from error

    def close(self) -> None:
        self._process.kill()  # This ends a `move` that is waiting.
        with self._turn:
            stop(self._process)
