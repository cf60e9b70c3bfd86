"""Flies one episode without sockets or waiting, on the real-time simulator's world, dynamics and path follower."""

import time
from collections import defaultdict
from dataclasses import dataclass

from groundstation.flight.airspace import Airspace
from groundstation.flight.path import PathFollower
from groundstation.mission.photos import from_jpeg, to_jpeg
from groundstation.mission.schema import Mission
from groundstation.sim.camera import LENS, Camera
from groundstation.sim.dynamics import STEP_S, Quadrotor
from groundstation.sim.episodes import Episode
from planner.interface import Navigator, Observation, Pose, Verdict

PLAN_PERIOD_S = 0.6
"""A plan takes effect this long after its frame was captured, and the next frame is captured then."""


@dataclass(frozen=True)
class Result:
    ending: str
    """`arrived`, `lost`, `collision` or `timeout`."""
    goal_error_m: float
    shortest_m: float
    flown_m: float
    flown_by_reason_m: dict[str, float]
    steps: int
    planning_s: float


def fly_episode(episode: Episode, mission: Mission, navigator: Navigator) -> Result:
    aircraft = Quadrotor(episode.town, episode.start)
    airspace = Airspace(mission, Pose.at(aircraft.odometry.position * [1, 1, 0], episode.start.yaw_rad))
    follower = PathFollower(aircraft.odometry, mission.flight.speed_m_s)
    flown: dict[str, float] = defaultdict(float)
    ending, steps, planning_s = "timeout", 0, 0.0
    with Camera(episode.town) as camera:
        while steps * PLAN_PERIOD_S < mission.flight.time_limit_s:
            before = aircraft.pose
            observation = Observation(from_jpeg(to_jpeg(camera.capture(before), 85)), LENS, aircraft.odometry)
            started = time.perf_counter()
            plan = navigator.step(observation)
            steps, planning_s = steps + 1, planning_s + time.perf_counter() - started
            for _ in range(round(PLAN_PERIOD_S / STEP_S)):
                aircraft.step(follower.advance(STEP_S))
            flown[plan.reason] += before.distance_to(aircraft.pose)
            if aircraft.crashed or plan.verdict is not Verdict.FLYING:
                ending = "collision" if aircraft.crashed else plan.verdict.value
                break
            airspace.flown_m = sum(flown.values())
            follower.path = airspace.path_for(plan, observation.odometry, follower.pose) or []
    error_m, shortest_m = aircraft.pose.distance_to(episode.goal), episode.start.distance_to(episode.goal)
    return Result(ending, error_m, shortest_m, sum(flown.values()), dict(flown), steps, planning_s)
