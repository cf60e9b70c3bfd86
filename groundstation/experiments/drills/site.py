"""Chooses where a drill flies."""

import math
from pathlib import Path

import numpy as np

from groundstation.experiments.drills.script import LEG_M
from groundstation.mission.schema import Fence, Flying, Goal, Mission, Rehearsal
from groundstation.sim.town import Split, make_town

SPEED_M_S = 3.0
_CLEARANCE_M = 4.0
_OVERRUN_M = 10.0
_WITHIN_M = 150.0


def open_ground_mission(name: str, rng: np.random.Generator, height_m: float, fence_m: float, gps: bool) -> Mission:
    """A random town, and in it a straight run with nothing near it from the ground up to the flying height."""
    number = int(rng.integers(1_000_000))
    town = make_town(Split.TEST, number)
    while True:
        start, heading = np.array([*rng.uniform(-_WITHIN_M, _WITHIN_M, 2), 0]), rng.uniform(-math.pi, math.pi)
        end = start + (LEG_M + _OVERRUN_M) * np.array([math.cos(heading), math.sin(heading), 0])
        lifts = (np.array([0, 0, -up_m]) for up_m in np.arange(0, height_m + 2, 2))
        if all(town.line_clearance_m(start + lift, end + lift) >= _CLEARANCE_M for lift in lifts):
            break
    return Mission(
        name=f"Drill: {name}",
        goals=(Goal(photo=Path("unused")),),
        flight=Flying(takeoff_height_m=height_m, speed_m_s=SPEED_M_S, time_limit_s=3600, distance_limit_m=5000),
        fence=Fence(radius_m=fence_m, floor_m=2, ceiling_m=height_m + 4),
        simulator=Rehearsal(
            town=number,
            takeoff_north_east_m=(start[0], start[1]),
            heading_deg=math.degrees(heading),
            aircraft="gps" if gps else "odometry",
        ),
    )
