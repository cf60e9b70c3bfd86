"""What the real-time simulator is told, and what its judge may ask. Importable without OpenGL."""

import math

from pydantic import BaseModel

from groundstation.mission.schema import Rehearsal
from planner.interface import Pose

CAMERA_FOV_DEG = math.degrees(2 * math.atan(4 / 3))
"""90 degrees across the central square, which is what the model sees."""
FRAME_RATE_HZ = 15
FRAMES_IN_TRANSIT = 3
CAMERA_DELAY_S = (FRAMES_IN_TRANSIT + 1) / FRAME_RATE_HZ
"""As the station sees it: the receiver knows that a frame is whole only when the next begins."""


class SimulatorSettings(BaseModel):
    rehearsal: Rehearsal
    mavlink_port: int
    video_port: int
    unique_id: int


class Truth(BaseModel):
    pose: Pose
    crashed: bool
