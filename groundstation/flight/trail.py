"""The way that the aircraft came, for Retrace."""

import math

import numpy as np

from planner.interface import Pose

_SPACING_M = 2.0
_SAME_PLACE_M = 1.2


class Trail:
    def __init__(self, takeoff: Pose) -> None:
        self.is_sound = True
        """False after an estimator reset, when the places no longer mean what they did."""
        self.has_left_fence = False
        self._places = takeoff.position[None]

    def add(self, pose: Pose) -> None:
        distances = np.linalg.norm(self._places - pose.position, axis=1)
        if (been_here := np.flatnonzero(distances < _SAME_PLACE_M)).size:
            self._places = self._places[: been_here[0] + 1]  # Cuts out the loop.
        elif distances[-1] >= _SPACING_M:
            self._places = np.vstack([self._places, pose.position])

    def way_home(self, here: Pose) -> list[Pose]:
        """Each leg faces its travel. The last ends above the takeoff point, without descending to it."""
        home, path = self._places[0], [here]
        for place in self._places[::-1]:
            is_above_home = math.dist(place[:2], home[:2]) < _SAME_PLACE_M
            target = np.array([*home[:2], min(place[2], path[-1].down_m)]) if is_above_home else place
            north, east, _ = target - path[-1].position
            is_sideways = math.hypot(north, east) > _SAME_PLACE_M / 2
            path.append(Pose.at(target, math.atan2(east, north) if is_sideways else path[-1].yaw_rad))
            if is_above_home:
                break
        return path[1:]
