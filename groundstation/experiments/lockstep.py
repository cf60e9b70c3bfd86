"""Flies one episode without sockets or waiting, on the real-time simulator's world and the core's own guards."""

import time
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from groundstation.flight.airspace import Airspace
from groundstation.flight.guard import RangeGuard
from groundstation.flight.path import PathFollower
from groundstation.mission.photos import from_jpeg, to_jpeg
from groundstation.mission.schema import Mission
from groundstation.sim import ranging
from groundstation.sim.camera import FRAME_SIZE, LENS, Camera
from groundstation.sim.dynamics import STEP_S, Quadrotor
from groundstation.sim.episodes import Episode
from planner.interface import Navigator, Observation, Pixels, Pose, Room, Scan, Verdict

PLAN_PERIOD_S = 0.6
"""A plan takes effect this long after its frame was captured, and the next frame is captured then."""
_NOISE_LEVELS, _JPEG_QUALITY = 2.5, 75
_ATTITUDE_NOISE_RAD = 0.004
_STEPS_PER_SCAN = round(1 / ranging.RATE_HZ / STEP_S)


@dataclass(frozen=True)
class Result:
    town: int
    ending: str
    """A verdict, `collision`, or `timeout` at the mission's limit of time or distance."""
    goal_error_m: float
    estimated_error_m: float | None
    shortest_m: float
    flown_m: float
    flown_by_reason_m: dict[str, float]
    flight_s: float
    steps: int
    planning_s: float
    track_m: list[tuple[float, float]]
    """Toward the goal and to the right of that line, from the start."""


class _Sensed:
    """An observation whose frame is drawn only if the navigator looks at it."""

    lens = LENS

    def __init__(self, camera: Camera, aircraft: Quadrotor, scan: Scan | None, room: Room, rng: np.random.Generator):
        self._camera, self._pose, self._noise_row = camera, aircraft.pose, int(rng.integers(FRAME_SIZE[1]))
        odometry = aircraft.odometry
        attitude = rng.normal([odometry.yaw_rad, odometry.pitch_rad, odometry.roll_rad], _ATTITUDE_NOISE_RAD)
        self.odometry, self.scan, self.room = Pose.at(odometry.position, *attitude), scan, room
        self.drawing_s = 0.0

    @cached_property
    def frame(self) -> Pixels:
        started = time.perf_counter()
        noise = _noise()[self._noise_row : self._noise_row + FRAME_SIZE[1]]
        noisy = np.asarray(cv2.add(self._camera.capture(self._pose), noise, dtype=cv2.CV_8U), np.uint8)
        frame = from_jpeg(to_jpeg(noisy, _JPEG_QUALITY))
        self.drawing_s = time.perf_counter() - started
        return frame


@cache
def _noise() -> NDArray[np.int8]:
    return (
        np.random.default_rng(0).normal(0, _NOISE_LEVELS, (2 * FRAME_SIZE[1], FRAME_SIZE[0], 3)).round().astype(np.int8)
    )


def fly_episode(episode: Episode, mission: Mission, navigator: Navigator, with_range: bool = True) -> Result:
    aircraft = Quadrotor(episode.town, episode.start, drifts=mission.simulator.odometry_drifts)
    airspace = Airspace(mission, Pose.at(aircraft.odometry.position * [1, 1, 0], episode.start.yaw_rad))
    follower, guard = PathFollower(aircraft.odometry, mission.flight.speed_m_s), RangeGuard()
    sensor, rng = ranging.RangeSensor(episode.town), np.random.default_rng([*episode.town.seed, 6])
    flown: dict[str, float] = defaultdict(float)
    ending, estimate_m, steps, planning_s, track = "timeout", None, 0, 0.0, [episode.start]
    with Camera(episode.town) as camera:
        while (
            steps * PLAN_PERIOD_S < mission.flight.time_limit_s and airspace.flown_m < mission.flight.distance_limit_m
        ):
            sensed = _Sensed(camera, aircraft, guard.scan, airspace.room_at(aircraft.odometry), rng)
            started = time.perf_counter()
            plan = navigator.step(cast(Observation, sensed))
            steps, planning_s = steps + 1, planning_s + time.perf_counter() - started - sensed.drawing_s
            for tick in range(round(PLAN_PERIOD_S / STEP_S)):
                if with_range and tick % _STEPS_PER_SCAN == 0:
                    guard.add(sensor.scan(aircraft.pose).as_scan(aircraft.odometry), 0.0)
                if tick % 2 == 0:  # The core sends no faster.
                    setpoint = follower.advance(2 * STEP_S, guard)
                aircraft.step(setpoint)
            track.append(aircraft.pose)
            flown[plan.reason] += track[-2].distance_to(track[-1])
            if aircraft.crashed or plan.verdict is not Verdict.FLYING:
                ending = "collision" if aircraft.crashed else plan.verdict.value
                estimate_m = plan.arrival.error_m if plan.arrival else None
                break
            airspace.flown_m = sum(flown.values())
            follower.path = airspace.path_for(plan, sensed.odometry, follower.pose) or []
    result = judge(episode, ending, estimate_m, track, steps * PLAN_PERIOD_S)
    return replace(result, flown_by_reason_m=dict(flown), steps=steps, planning_s=planning_s)


def judge(episode: Episode, ending: str, estimate_m: float | None, track: list[Pose], flight_s: float) -> Result:
    """`track` is the truth."""
    north, east, _ = episode.goal.position - episode.start.position
    line = Pose.at(episode.start.position, np.arctan2(east, north))
    return Result(
        town=episode.town.seed[1],
        ending=ending,
        goal_error_m=track[-1].distance_to(episode.goal),
        estimated_error_m=estimate_m,
        shortest_m=episode.start.distance_to(episode.goal),
        flown_m=sum(map(Pose.distance_to, track, track[1:])),
        flown_by_reason_m={},
        flight_s=flight_s,
        steps=0,
        planning_s=0.0,
        track_m=[(round(way.forward_m, 1), round(way.right_m, 1)) for way in map(line.waypoint_to, track)],
    )
