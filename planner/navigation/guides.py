"""What chooses the way until geometry has located the photo's viewpoint."""

from dataclasses import dataclass, field
from typing import Protocol

from planner.interface import Insight, Observation, Pose, Waypoint
from planner.navigation.locator import Sighting

_FEWEST_MATCHES, _SIZING_MATCHES = 7, 20
_BASELINE_M = 15.0
_USUAL_DEPTH_M, _FARTHEST_M = 60.0, 70.0


@dataclass(frozen=True)
class Guess:
    viewpoint: Pose
    cost: float
    """Comparable between views. In the units of `Sighting.weight`."""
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
        here = observation.odometry
        if sighting.matches < _FEWEST_MATCHES:
            return Guess(previous or here.moved_by(Waypoint(_FARTHEST_M, 0, 0, 0)), 0)
        # The size of a weak sighting is mostly noise.
        range_m = _USUAL_DEPTH_M * (1 / sighting.size - 1) if sighting.matches >= _SIZING_MATCHES else _USUAL_DEPTH_M
        range_m = min(max(range_m, 0) + _BASELINE_M, _FARTHEST_M)
        viewpoint = Pose.at(here.position, sighting.bearing_rad).moved_by(Waypoint(range_m, 0, 0, 0))
        return Guess(viewpoint, 0, sighting.matches > 2 * _SIZING_MATCHES and abs(sighting.size - 1) < 0.1)
