"""Starts a core for a mission, and a simulator for it to fly if asked."""

import secrets
import socket
import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import Self

from groundstation.core.settings import CoreSettings
from groundstation.link.client import Address
from groundstation.link.processes import LOOPBACK, free_port, spawn, stop
from groundstation.logs.places import reserve_log
from groundstation.messages import Briefing
from groundstation.mission.photos import to_jpeg
from groundstation.mission.schema import Camera, Mission, Vehicle
from groundstation.sim.settings import CAMERA_DELAY_S, CAMERA_FOV_DEG, Fault, Question, SimulatorSettings, Truth
from planner.interface import Pixels

_CORE_EXIT_S = 3.0


class Session:
    def __init__(self, mission: Mission, goal: Pixels, simulate: bool, log: Path | None = None) -> None:
        self.log = reserve_log(log)
        self.address = Address(port=free_port(socket.SOCK_STREAM), secret=secrets.token_urlsafe())
        self.simulator: subprocess.Popen[bytes] | None = None
        simulator_id = None
        if simulate:
            settings = SimulatorSettings(
                rehearsal=mission.simulator,
                mavlink_port=free_port(socket.SOCK_DGRAM),
                video_port=free_port(socket.SOCK_DGRAM),
                unique_id=secrets.randbits(48),
            )
            self.simulator, simulator_id = spawn("groundstation.sim", settings), settings.unique_id
            mission = _wired_to_simulator(mission, settings)
        self.briefing = Briefing(
            mission=mission, goal_jpeg=to_jpeg(goal), log=str(self.log), version=version("groundstation")
        )
        self.core = spawn(
            "groundstation.core", CoreSettings(briefing=self.briefing, pilot=self.address, simulator_id=simulator_id)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """A core that still has a real aircraft in the air is left running, to hold and then land it."""
        try:
            self.core.communicate(timeout=_CORE_EXIT_S)
        except subprocess.TimeoutExpired:
            if self.simulator:
                self.core.terminate()
                self.core.communicate()
        if self.simulator:
            stop(self.simulator)

    def truth(self, inject: Fault | None = None) -> Truth | None:
        """For the judge of a simulated flight. The core and the planner have no way to ask."""
        if not (self.simulator and self.simulator.stdin and self.simulator.stdout) or self.simulator.poll() is not None:
            return None
        self.simulator.stdin.write(Question(fault=inject).model_dump_json().encode() + b"\n")
        self.simulator.stdin.flush()
        return Truth.model_validate_json(self.simulator.stdout.readline())


def _wired_to_simulator(mission: Mission, settings: SimulatorSettings) -> Mission:
    camera = Camera(
        url=f"rtp://{LOOPBACK}:{settings.video_port}", horizontal_fov_deg=CAMERA_FOV_DEG, delay_s=CAMERA_DELAY_S
    )
    vehicle = Vehicle(url=f"udpin://{LOOPBACK}:{settings.mavlink_port}", simulated=True)
    return mission.model_copy(update={"vehicle": vehicle, "camera": camera})
