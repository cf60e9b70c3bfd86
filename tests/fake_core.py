"""A real Server with just enough behind it to be supervised, in a thread of its own."""

import asyncio
import socket
import threading
import time
from contextlib import contextmanager

import numpy as np

from groundstation.link.client import Address
from groundstation.link.processes import LOOPBACK, free_port
from groundstation.link.server import Role, Server
from groundstation.messages import Action, Briefing, Frame, Mode, Phase, Progress, Reply, Status, Telemetry
from groundstation.mission.files import read_mission
from groundstation.mission.photos import to_jpeg
from planner.interface import Pose

PATIENCE_S = 15


def wait_until(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.01)


class FakeCore:
    def __init__(self, mission):
        self.commands = []
        self.refusal = None
        self.jpeg = to_jpeg(np.random.default_rng(0).integers(0, 255, (90, 160, 3), np.uint8))
        self.frame_age_s = 0.0
        self.pose = Pose(20, 10, -12)
        self.status = Status(
            phase=Phase.NAVIGATING, reason="", outcome=None, checks=(), actions=(), takeoff=Pose(0, 0, 0), path=(),
            flown_m=22,
        )  # fmt: skip
        briefing = Briefing(mission=read_mission(mission), goals=[{"jpeg": self.jpeg}], log="private.mcap", version="0")
        self.server = Server({Role.PILOT: "the pilot's secret"}, briefing, self._receive)

    @contextmanager
    def running(self, prepare_thread=lambda: None):
        started, self._stopping = threading.Event(), False
        thread = threading.Thread(target=lambda: (prepare_thread(), asyncio.run(self._run(started))), daemon=True)
        thread.start()
        assert started.wait(PATIENCE_S)
        try:
            yield self
        finally:
            self.stop()
            thread.join(PATIENCE_S)
            assert not thread.is_alive()

    def stop(self):
        self._stopping = True

    def share(self, host=LOOPBACK):
        return asyncio.run_coroutine_threadsafe(self.server.share(host), self._loop).result(PATIENCE_S)

    def post(self, role, message):
        self._loop.call_soon_threadsafe(self.server.post, role, message)

    def report(self, **changes):
        self.status = self.status.model_copy(update=changes)

    def silence_s(self, supervisor):
        return time.monotonic() - self.server.supervisors()[supervisor]

    async def _run(self, started):
        self._loop = asyncio.get_running_loop()
        self.pilot = Address(port=free_port(socket.SOCK_STREAM), secret="the pilot's secret")
        async with self.server.listening(self.pilot.port):
            started.set()
            while not self._stopping:
                now_s = time.monotonic()
                telemetry = Telemetry(
                    received_s=now_s, pose=self.pose, velocity_m_s=(2, 0, 0), armed=True, mode=Mode.OFFBOARD,
                    is_px4=True, autopilot_id=1, position_trusted=True, estimator_resets=0, battery_share=0.8,
                )  # fmt: skip
                for message in (telemetry, self.status, Frame(received_s=now_s - self.frame_age_s, jpeg=self.jpeg)):
                    self.server.post(Role.SUPERVISOR, message)
                await asyncio.sleep(0.03)

    def _receive(self, message, supervisor):
        self.commands.append((message.action, supervisor))
        if not self.refusal:
            latched_by = {Action.ABORT: (supervisor,), Action.RELEASE: ()}.get(message.action, self.status.latched_by)
            self.report(latched_by=latched_by, last_action=(message.action, Progress.PENDING))
        self.server.post(Role.SUPERVISOR, Reply(action=message.action, supervisor=supervisor, refusal=self.refusal))
