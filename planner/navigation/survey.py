"""Looks around, from higher up if it sees nothing, and keeps the guesses that have not been tried."""

import math
from dataclasses import replace

from planner.interface import Observation, Pose
from planner.navigation.approach import heading_error
from planner.navigation.guides import Guess

_GLANCES_RAD = tuple(map(math.radians, (0, -55, 55, 115, 180, -115)))
_ON_GLANCE_RAD, _ON_HEIGHT_M = math.radians(8), 2.0
_CARRIED_OFF_M = 6.0
_TRIED_M = 22.0
_PLAIN_SIGHT_MATCHES = 22
_STANDS_OUT = 1.5
_LIFT_M, _LEAST_LIFT_M = 18.0, 6.0
_COST_OF_BEHIND = 0.8
"""Pilots tend to point the aircraft roughly the right way."""
_COST_PER_M = 0.004


class Survey:
    def __init__(self) -> None:
        self.looks = 0
        self._start: Pose | None = None
        self._glances: list[Pose] = []
        self._costs: list[float] = []
        self._may_climb = False
        self._guesses: list[Guess] = []
        self._tried: list[Pose] = []

    @property
    def glance(self) -> Pose | None:
        """Where to look next; None once it has looked."""
        return next(iter(self._glances), None)

    def begin(self, here: Pose) -> None:
        self.looks, self._start, self._may_climb = self.looks + 1, self._start or here, self._start is None
        self._look_from(here)

    def is_facing(self, here: Pose) -> bool:
        glance = self._glances[0]
        is_there = heading_error(here, glance) < _ON_GLANCE_RAD and here.down_m - glance.down_m < _ON_HEIGHT_M
        return is_there or self._is_carried_off(here)

    def take(self, observation: Observation, guess: Guess, matches: int) -> None:
        here = observation.odometry
        self._guesses.append(replace(guess, cost=guess.cost + self._unlikeliness(guess.viewpoint)))
        self._costs.append(guess.cost)
        if self._is_carried_off(here) or (matches >= _PLAIN_SIGHT_MATCHES and not self._was_tried(guess)):
            self._glances = []
            return
        del self._glances[0]
        stands_out = sorted(self._costs)[len(self._costs) // 2] - min(self._costs) > _STANDS_OUT
        if not self._glances and not stands_out and self._may_climb and observation.room and self._start:
            self._may_climb, down_m = False, max(here.down_m - _LIFT_M, observation.room.highest_down_m)
            if here.down_m - down_m > _LEAST_LIFT_M:
                self._look_from(replace(self._start, down_m=down_m))

    def rule_out(self, place: Pose) -> None:
        self._tried.append(place)

    def best(self, here: Pose) -> Pose | None:
        untried = [guess for guess in self._guesses if not self._was_tried(guess)]
        self._guesses = sorted(untried, key=lambda guess: guess.cost + _COST_PER_M * here.distance_to(guess.viewpoint))
        return self._guesses.pop(0).viewpoint if untried else None

    def _look_from(self, place: Pose) -> None:
        self._glances, self._costs = [Pose.at(place.position, place.yaw_rad + turn) for turn in _GLANCES_RAD], []

    def _unlikeliness(self, place: Pose) -> float:
        assert self._start
        way = self._start.waypoint_to(place)
        return _COST_OF_BEHIND * min(max(abs(math.atan2(way.right_m, way.forward_m)) - 1.3, 0) * 2, 1)

    def _was_tried(self, guess: Guess) -> bool:
        return any(guess.viewpoint.distance_to(place) < _TRIED_M for place in self._tried)

    def _is_carried_off(self, here: Pose) -> bool:
        """Someone else may be flying, as in shadow mode: then the view ahead has to do."""
        return math.dist(here.position[:2], self._glances[0].position[:2]) > _CARRIED_OFF_M
