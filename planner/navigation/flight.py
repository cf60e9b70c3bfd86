"""The `flight` profile: UA-NWM chooses the way, and geometry makes the last approach and verifies arrival."""

import math
from collections import deque

from planner.interface import Observation, Plan, Pose, Verdict, wrap_angle
from planner.navigation.locator import Fix, Locator
from planner.navigation.scout import Guess, Scout

_GLANCES_RAD = (0.0, math.radians(-50), math.radians(50))
_ON_HEADING_RAD = math.radians(4)
_FACING_RAD = math.radians(20)
_RETHINK_AFTER_M = 4.0
_LEG_M = 16.0
_NEW_GUESS_WEIGHT = 0.5
_THERE_M = 0.8
_ARRIVAL_INLIERS = 25
_PATIENCE_STEPS = 16
_MAX_LOOKS = 4
_GIVE_UP_AFTER_M = 170.0


class FlightNavigator:
    def __init__(self, scout: Scout, locator: Locator) -> None:
        self._scout, self._locator = scout, locator
        self._looks = 0
        self._glances: list[Pose] = []
        self._glimpses: list[Guess] = []
        self._guess: Pose | None = None
        self._recent_fixes: deque[Fix | None] = deque(maxlen=3)
        self._located: Pose | None = None
        self._thought_at: Pose | None = None
        self._idle_steps = 0
        self._flown_m = 0.0

    def step(self, observation: Observation) -> Plan:
        here = observation.odometry
        if self._looks == 0:
            self._start_looking(here)
        if self._glances:
            self._glance(observation)
        elif self._think(observation):
            return Plan(Verdict.ARRIVED, "The view matches the photo")
        if self._looks > _MAX_LOOKS or self._flown_m > _GIVE_UP_AFTER_M:
            return Plan(Verdict.LOST, "Could not find where the photo was taken")
        reason, target = self._course(here)
        return Plan(Verdict.FLYING, reason, (here.waypoint_to(target),))

    def _start_looking(self, here: Pose) -> None:
        self._looks += 1
        self._glances = [Pose.at(here.position, here.yaw_rad + turn) for turn in _GLANCES_RAD]
        self._glimpses, self._located, self._idle_steps = [], None, 0

    def _glance(self, observation: Observation) -> None:
        # Someone else may be flying, as in shadow mode: then the view ahead has to do.
        carried_off = observation.odometry.distance_to(self._glances[0]) > _RETHINK_AFTER_M
        if carried_off or _heading_error(observation.odometry, self._glances[0]) < _ON_HEADING_RAD:
            self._glances = [] if carried_off else self._glances[1:]
            self._glimpses.append(self._scout.guess(observation, None))
            self._guess = min(self._glimpses, key=lambda guess: guess.cost).viewpoint

    def _think(self, observation: Observation) -> bool:
        """Updates where the goal is believed to be. True once the aircraft is shown to be there."""
        here = observation.odometry
        moved_m = here.distance_to(self._thought_at) if self._thought_at else 0.0
        self._idle_steps += 1
        turning = _heading_error(here, self._course(here)[1]) > _FACING_RAD
        if moved_m >= _RETHINK_AFTER_M or (self._thought_at is None and not turning):
            self._thought_at, self._idle_steps = here, 0
            self._flown_m += moved_m
            self._locate(observation)
            if self._located is None:
                self._revise_guess(observation)
        elif self._located and here.distance_to(self._located) < _RETHINK_AFTER_M:
            fix = self._locate(observation)
            if fix and fix.inliers >= _ARRIVAL_INLIERS and _is_at(here, fix.viewpoint):
                return True
        if self._idle_steps > _PATIENCE_STEPS:
            self._start_looking(here)
        return False

    def _locate(self, observation: Observation) -> Fix | None:
        """A fix counts only if a recent one agrees with it."""
        fix = self._locator.locate(observation)
        earlier = [each for each in self._recent_fixes if each]
        self._recent_fixes.append(fix)
        if fix is None:
            return None
        tolerance_m = max(2.0, 0.2 * observation.odometry.distance_to(fix.viewpoint))
        if fix.spread_m > tolerance_m / 2 or not any(
            fix.viewpoint.distance_to(other.viewpoint) < tolerance_m for other in earlier
        ):
            return None
        self._located = fix.viewpoint
        return fix

    def _revise_guess(self, observation: Observation) -> None:
        assert self._guess is not None
        old, new = self._guess, self._scout.guess(observation, self._guess).viewpoint
        self._guess = Pose.at(
            old.position + _NEW_GUESS_WEIGHT * (new.position - old.position),
            old.yaw_rad + _NEW_GUESS_WEIGHT * wrap_angle(new.yaw_rad - old.yaw_rad),
        )

    def _course(self, here: Pose) -> tuple[str, Pose]:
        if self._glances:
            return "Looking around", self._glances[0]
        if self._located:
            return "Closing in on the matched viewpoint", _toward(here, self._located)
        assert self._guess is not None
        return "Following the world model", _toward(here, self._guess)


def _toward(here: Pose, viewpoint: Pose) -> Pose:
    """The next leg. It faces its travel until the viewpoint is near, and turns before it sets off."""
    offset, range_m = viewpoint.position - here.position, here.distance_to(viewpoint)
    if range_m <= _LEG_M:
        return viewpoint
    leg = Pose.at(here.position + offset * _LEG_M / range_m, math.atan2(offset[1], offset[0]))
    return leg if _heading_error(here, leg) < math.radians(35) else Pose.at(here.position, leg.yaw_rad)


def _heading_error(pose: Pose, other: Pose) -> float:
    return abs(wrap_angle(pose.yaw_rad - other.yaw_rad))


def _is_at(here: Pose, viewpoint: Pose) -> bool:
    return here.distance_to(viewpoint) < _THERE_M and _heading_error(here, viewpoint) < _ON_HEADING_RAD
