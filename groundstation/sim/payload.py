"""The camera and the range sensor, each sending at its own rate."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from groundstation.sim import ranging
from groundstation.sim.camera import Camera
from groundstation.sim.scenery import Town
from groundstation.sim.settings import FRAME_RATE_HZ, Fault
from groundstation.sim.stream import VideoStream
from planner.interface import Pose

_LEGS_M = 0.5


class Payload:
    def __init__(self, town: Town, video_port: int, send_range: Callable[[Any], None]) -> None:
        self._camera, self._video = Camera(town), VideoStream(video_port)
        self._range_sensor, self._send_range = ranging.RangeSensor(town), send_range
        self._frame = self._scan = -1

    def close(self) -> None:
        with self._camera:
            self._video.close()

    def send_due(self, boot_s: float, pose: Pose, video_fault: Fault | None = None) -> None:
        if (scan := int(boot_s * ranging.RATE_HZ)) != self._scan:
            self._scan = scan
            for message in self._range_sensor.scan(pose).as_mavlink(boot_s):
                self._send_range(message)
        if (frame := int(boot_s * FRAME_RATE_HZ)) != self._frame:
            self._frame = frame
            on_its_legs = replace(pose, down_m=min(pose.down_m, -_LEGS_M))
            self._video.send_oldest(video_fault)
            self._video.add(self._camera.capture(on_its_legs, cloud_drift=boot_s / 3000), video_fault)
