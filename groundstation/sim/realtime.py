"""Runs the simulator against the clock."""

import math
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np

from groundstation.mission.schema import Rehearsal
from groundstation.sim.autopilot import Autopilot
from groundstation.sim.camera import FRAME_SIZE, Camera
from groundstation.sim.dynamics import STEP_S, Quadrotor
from groundstation.sim.mavlink import MavlinkPort
from groundstation.sim.scenery import Town
from groundstation.sim.settings import FRAME_RATE_HZ, SimulatorSettings, Truth
from groundstation.sim.stream import VideoStream
from groundstation.sim.town import Split, make_town
from planner.interface import Pixels, Pose


class Simulator:
    def __init__(self, settings: SimulatorSettings) -> None:
        self._settings = settings
        self._town = make_town(Split.TEST, settings.rehearsal.town)
        self.autopilot = Autopilot(Quadrotor(self._town, _takeoff_pose(self._town, settings.rehearsal)))
        self._rng = np.random.default_rng(self._town.seed)
        self._grain = self._rng.integers(5, size=(2 * FRAME_SIZE[1], FRAME_SIZE[0], 3), dtype=np.uint8)

    def truth(self) -> Truth:
        autopilot, aircraft = self.autopilot, self.autopilot.aircraft
        return Truth(
            pose=aircraft.pose,
            velocity_m_s=aircraft.velocity.tolist(),
            mode=autopilot.mode,
            armed=autopilot.armed,
            on_ground=aircraft.on_ground,
            crashed=aircraft.crashed,
        )

    def run(self, keep_going: Callable[[], bool]) -> None:
        settings, autopilot = self._settings, self.autopilot
        with (
            Camera(self._town) as camera,
            closing(MavlinkPort(autopilot, settings.mavlink_port, settings.unique_id)) as port,
            closing(VideoStream(settings.video_port)) as video,
        ):
            started_s, frame = time.monotonic(), -1
            while keep_going():
                elapsed_s = time.monotonic() - started_s
                port.receive()
                while autopilot.time_s + STEP_S / 2 < elapsed_s:
                    autopilot.step()
                port.report()
                if (due := int(elapsed_s * FRAME_RATE_HZ)) > frame:
                    frame = due
                    video.send_oldest()
                    video.add(self._exposure(camera))
                time.sleep(0.004)

    def _exposure(self, camera: Camera) -> Pixels:
        pose = self.autopilot.aircraft.pose
        on_its_legs = replace(pose, down_m=min(pose.down_m, -0.5))
        picture = camera.capture(on_its_legs, cloud_drift=self.autopilot.time_s / 3000)
        first_row = self._rng.integers(len(picture))
        return np.asarray(cv2.add(picture, self._grain[first_row : first_row + len(picture)]), np.uint8)


def _takeoff_pose(town: Town, rehearsal: Rehearsal) -> Pose:
    north, east = rehearsal.takeoff_north_east_m or (
        min((road.centre_m for road in roads), key=abs) for roads in town.roads
    )
    return Pose(north, east, 0.0, math.radians(rehearsal.heading_deg))
