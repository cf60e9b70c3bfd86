"""Looks around, from higher up if it sees nothing, and weighs the guesses that have not been tried."""

import math
from dataclasses import replace

import numpy as np

from planner.interface import Observation, Pose, wrap_angle
from planner.navigation.approach import heading_error
from planner.navigation.guides import Guess
from planner.navigation.locator import Sighting

_GLANCES_RAD = tuple(map(math.radians, (0, -55, 55, 115, 180, -115)))
_ENOUGH_MATCHES = (30, 30, 17, 17, 17, 14)
"""In the best view so far, to stop looking after each glance."""
_ON_GLANCE_RAD, _ON_HEIGHT_M = math.radians(8), 2.0
_CLIMB_PATIENCE_STEPS = 8
_CARRIED_OFF_M = 6.0
_TRIED_M = 22.0
_LIFT_M, _LEAST_LIFT_M, _LOOKS_THAT_CLIMB = 16.0, 6.0, 2
_HEADROOM_M = 3.0
"""Left for the legs that follow, which rise a little."""
_STANDS_OUT, _ANOTHER_WAY_RAD = 0.6, 0.7
_COST_OF_BEHIND = 0.9
"""Pilots tend to point the aircraft roughly the right way."""
_COST_PER_M = 0.004


class Survey:
    def __init__(self) -> None:
        self.looks = 0
        self._start: Pose | None = None
        self._glances: list[Pose] = []
        self._most_matches = self._stalled_steps = 0
        self._may_climb = False
        self._guesses: list[Guess] = []
        self._sightings: list[tuple[Pose, Sighting]] = []
        self._tried: list[Pose] = []

    @property
    def glance(self) -> Pose | None:
        """Where to look next; None once it has looked."""
        return next(iter(self._glances), None)

    def begin(self, here: Pose) -> None:
        self.looks, self._start, self._may_climb = self.looks + 1, self._start or here, self.looks < _LOOKS_THAT_CLIMB
        self._look_from(here)

    def is_facing(self, here: Pose, is_still: bool) -> bool:
        glance = self._glances[0]
        is_on_heading = heading_error(here, glance) < _ON_GLANCE_RAD
        self._stalled_steps = self._stalled_steps + 1 if is_still and is_on_heading else 0
        if self._stalled_steps > _CLIMB_PATIENCE_STEPS:  # Something overhead has stopped the climb.
            self._glances = [Pose.at(here.position, each.yaw_rad) for each in self._glances]
        return (is_on_heading and here.down_m - glance.down_m < _ON_HEIGHT_M) or self._is_carried_off(here)

    def take(self, observation: Observation, guess: Guess, sighting: Sighting) -> None:
        here, first = observation.odometry, self._glances[0]
        self._guesses.append(guess)
        self._sightings.append((here, sighting))
        self._most_matches = max(self._most_matches, 0 if self._was_tried(guess) else sighting.matches)
        is_enough = self._is_carried_off(here) or self._most_matches >= _ENOUGH_MATCHES[-len(self._glances)]
        self._glances = [] if is_enough else self._glances[1:]
        if not (is_enough or self._glances) and self._may_climb and observation.room and not self._is_clear(here):
            self._may_climb, down_m = False, max(here.down_m - _LIFT_M, observation.room.highest_down_m + _HEADROOM_M)
            if here.down_m - down_m > _LEAST_LIFT_M:
                self._look_from(replace(here, down_m=down_m, yaw_rad=first.yaw_rad - _GLANCES_RAD[-1]))

    def rule_out(self, place: Pose) -> None:
        """What was seen on the way there has been explained."""
        self._tried.append(place)
        self._sightings = [each for each in self._sightings if _support(place, *each) < each[1].weight / 2]

    def best(self, here: Pose) -> Pose | None:
        untried = [guess for guess in self._guesses if not self._was_tried(guess)]
        self._guesses = sorted(untried, key=lambda guess: self._cost(guess, here))
        return self._guesses.pop(0).viewpoint if untried else None

    def _is_clear(self, here: Pose) -> bool:
        """Whether one way stands out from all others."""
        costs = np.array([self._cost(guess, here) for guess in self._guesses])
        north, east, _ = np.array([guess.viewpoint.position - here.position for guess in self._guesses]).T
        bearings = np.arctan2(east, north)
        others = np.abs(wrap_angle(bearings - bearings[costs.argmin()])) > _ANOTHER_WAY_RAD
        return bool(costs[others].min(initial=np.inf) - costs.min() > _STANDS_OUT)

    def _cost(self, guess: Guess, here: Pose) -> float:
        assert self._start
        way = self._start.waypoint_to(guess.viewpoint)
        behind = min(max(2 * (abs(math.atan2(way.right_m, way.forward_m)) - 1.3), 0), 1)
        support = sum(_support(guess.viewpoint, *each) for each in self._sightings)
        return guess.cost - support + _COST_OF_BEHIND * behind + _COST_PER_M * here.distance_to(guess.viewpoint)

    def _look_from(self, place: Pose) -> None:
        self._glances = [Pose.at(place.position, place.yaw_rad + turn) for turn in _GLANCES_RAD]
        self._most_matches = 0

    def _was_tried(self, guess: Guess) -> bool:
        return any(guess.viewpoint.distance_to(place) < _TRIED_M for place in self._tried)

    def _is_carried_off(self, here: Pose) -> bool:
        """Someone else may be flying, as in shadow mode: then the view ahead has to do."""
        return math.dist(here.position[:2], self._glances[0].position[:2]) > _CARRIED_OFF_M


def _support(place: Pose, seen_from: Pose, sighting: Sighting) -> float:
    north, east, _ = place.position - seen_from.position
    return float(sighting.support(np.arctan2([east], [north]))[0])
