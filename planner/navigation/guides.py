"""What chooses the way until geometry has located the photo's viewpoint."""

from dataclasses import dataclass, field
from typing import Protocol

from planner.interface import Insight, Observation, Pose, Waypoint
from planner.navigation.locator import Sighting

CHANCE_MATCHES = 7
_USUAL_DEPTH_M, _FARTHEST_M = 60.0, 70.0


@dataclass(frozen=True)
class Guess:
    viewpoint: Pose
    cost: float
    """Comparable between views. One unit is about what tells a likely view from the rest."""
    resembles: bool = False
    """The view itself is like the photo."""
    insight: Insight = field(default_factory=Insight)


class Guide(Protocol):
    words: str

    def guess(self, observation: Observation, sighting: Sighting, previous: Pose | None) -> Guess: ...


class Homing:
    """The `geometry` profile's guide: it heads for the scenery that matches."""

    words = "Heading for the matching scenery"

    def guess(self, observation: Observation, sighting: Sighting, previous: Pose | None) -> Guess:
        here, cost = observation.odometry, -sighting.matches / CHANCE_MATCHES
        if sighting.matches < CHANCE_MATCHES:
            return Guess(previous or here.moved_by(Waypoint(_FARTHEST_M, 0, 0, 0)), cost)
        range_m = min(max(_USUAL_DEPTH_M * (1 / sighting.size - 1), 0), _FARTHEST_M)
        viewpoint = Pose.at(here.position, sighting.bearing_rad).moved_by(Waypoint(range_m + 10, 0, 0, 0))
        return Guess(viewpoint, cost, sighting.matches > 6 * CHANCE_MATCHES and abs(sighting.size - 1) < 0.1)
