"""Leg-by-leg flight: where nothing else watches for obstacles, the pilot looks at each leg before it is flown."""

from groundstation.flight.path import PathFollower
from planner.interface import Pose

_FREE_M = 1.0
"""Turns and corrections this near the last approved place need no approval."""


class LegApproval:
    def __init__(self) -> None:
        self.proposed: list[Pose] = []
        self.number = 0
        self.is_flying = False
        self._anchor: Pose | None = None

    def reset(self) -> None:
        self.proposed, self.is_flying, self._anchor = [], False, None

    def offer(self, path: list[Pose], follower: PathFollower) -> None:
        """A proposed leg never changes under the pilot's eyes, and an approved one is flown to its end."""
        if self.proposed or (self.is_flying and not (follower.has_finished or follower.is_blocked)):
            return
        if self.is_flying or self._anchor is None:
            self._anchor, self.is_flying = follower.pose, False
        if all(pose.distance_to(self._anchor) <= _FREE_M for pose in path):
            follower.path = path
            return
        follower.path = []
        if follower.at_rest:
            self.proposed, self.number = path, self.number + 1

    def approve(self, follower: PathFollower) -> None:
        follower.path, self.proposed, self.is_flying = self.proposed, [], True
