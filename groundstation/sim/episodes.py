"""Where a flight starts and where its goal photo is taken. These rules are the benchmark: do not ease them."""

import math
from dataclasses import dataclass

import numpy as np

from groundstation.sim.camera import LENS, Camera
from groundstation.sim.scenery import Town
from groundstation.sim.town import Split, make_town
from planner.interface import GoalPhoto, Pose

STANDARD_DISTANCE_M = (45.0, 70.0)
CLEARANCE_M = 3.0
NEARBY_M = 25.0
_MAX_BEARING_RAD = math.radians(70)
_MAX_PHOTO_TURN_RAD = math.radians(20)
_HEIGHT_M = (6.0, 40.0)
_HEIGHT_CHANGE_M = (2.0, 10.0)
_START_WITHIN_M = 130.0


@dataclass(frozen=True)
class Episode:
    town: Town
    start: Pose
    """The hover above the takeoff point."""
    goal: Pose

    def photograph_goal(self) -> GoalPhoto:
        with Camera(self.town) as camera:
            return GoalPhoto(camera.capture(self.goal, cloud_drift=0.37), LENS.horizontal_fov_rad)


def make_episode(
    split: Split, number: int, distance_m: tuple[float, float] = STANDARD_DISTANCE_M, room_to_land: bool = False
) -> Episode:
    """Each episode has a town of its own. Even numbers have their goal below a nearby roof."""
    town = make_town(split, number)
    rng = np.random.default_rng([*town.seed, 1])
    while True:
        start, goal = find_route(town, rng, distance_m, below_roofs=number % 2 == 0)
        if not room_to_land or town.line_clearance_m(goal.position, goal.position * [1, 1, 0]) >= CLEARANCE_M:
            return Episode(town, start, goal)


def find_route(
    town: Town, rng: np.random.Generator, distance_m: tuple[float, float], below_roofs: bool
) -> tuple[Pose, Pose]:
    """A start and a goal with a clear line between them, and a clear climb from the ground to the start."""
    # Drawn once, so that rejection does not favour short routes.
    length_m = rng.uniform(*distance_m)
    while True:
        course = rng.uniform(-math.pi, math.pi)
        climb_m = rng.choice([-1, 1]) * rng.uniform(*_HEIGHT_CHANGE_M)
        level_m = math.sqrt(length_m**2 - climb_m**2)
        start = np.array([*rng.uniform(-_START_WITHIN_M, _START_WITHIN_M, 2), -rng.uniform(*_HEIGHT_M)])
        goal = start + np.array([level_m * math.cos(course), level_m * math.sin(course), -climb_m])
        if (
            _HEIGHT_M[0] <= -goal[2] <= _HEIGHT_M[1]
            and town.line_clearance_m(start * [1, 1, 0], start) >= CLEARANCE_M
            and (town.highest_roof_m(goal, NEARBY_M) > -goal[2]) == below_roofs
            and town.line_clearance_m(start, goal) >= CLEARANCE_M
        ):
            return (
                Pose.at(start, course + rng.uniform(-_MAX_BEARING_RAD, _MAX_BEARING_RAD)),
                Pose.at(goal, course + rng.uniform(-_MAX_PHOTO_TURN_RAD, _MAX_PHOTO_TURN_RAD)),
            )
