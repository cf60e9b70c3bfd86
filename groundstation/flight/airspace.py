"""The fence, placed at the takeoff point, and the check that turns an untrusted plan into a path inside it."""

import math
from dataclasses import astuple, dataclass

import numpy as np

from groundstation.mission.schema import FENCE_HEIGHT_MARGIN_M, Mission
from planner.interface import Plan, Pose

MAX_WAYPOINTS = 64
MAX_PLAN_REACH_M = 60.0


@dataclass(frozen=True)
class Airspace:
    mission: Mission
    takeoff: Pose

    def height_m(self, pose: Pose) -> float:
        return self.takeoff.down_m - pose.down_m

    def contains(self, pose: Pose) -> bool:
        fence = self.mission.fence
        distance_m = math.dist(pose.position[:2], self.takeoff.position[:2])
        return distance_m <= fence.radius_m and fence.floor_m <= self.height_m(pose) <= fence.ceiling_m

    def path_for(self, plan: Plan, captured_at: Pose) -> list[Pose] | None:
        """None if the plan is wild."""
        sane = len(plan.path) <= MAX_WAYPOINTS and all(
            math.hypot(*astuple(waypoint)[:3]) <= MAX_PLAN_REACH_M and math.isfinite(waypoint.turn_rad)
            for waypoint in plan.path
        )
        return [self.nearest_allowed(captured_at.moved_by(waypoint)) for waypoint in plan.path] if sane else None

    def nearest_allowed(self, pose: Pose) -> Pose:
        """Far enough inside to stop. The fence is convex, so lines between such places stay inside too."""
        fence, offset = self.mission.fence, pose.position - self.takeoff.position
        radius_m = fence.radius_m - self.mission.coast_m
        offset[:2] *= radius_m / max(math.hypot(*offset[:2]), radius_m)
        offset[2] = -np.clip(-offset[2], fence.floor_m + FENCE_HEIGHT_MARGIN_M, fence.ceiling_m - FENCE_HEIGHT_MARGIN_M)
        return Pose.at(self.takeoff.position + offset, pose.yaw_rad)
