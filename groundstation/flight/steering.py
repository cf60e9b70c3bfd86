"""The paths that the station makes itself, without the planner."""

import math
from dataclasses import astuple, replace

from groundstation.flight.path import PathFollower
from groundstation.flight.situation import Situation
from planner.interface import Pose, Waypoint

RETRACE_SPEED_M_S = 1.5
NUDGE_M, NUDGE_RAD, _NUDGE_M_S = 1.0, math.radians(15), 0.7
_DESCENT_M_S = 0.7
_SPOOLING_LEAD_M, _SPOOLING_M_S = 1.0, 0.2
_STEADY_M, _INSIDE_M = 0.7, 0.3
_STOPPED_BY_GROUND_M = 1.0


def begin_climb(follower: PathFollower, situation: Situation) -> bool:
    """Straight up to the takeoff height; False from a hover above the floor."""
    airspace, mission = situation.airspace, situation.mission
    assert airspace
    must_climb = airspace.height_m(follower.pose) < mission.fence.floor_m
    top = replace(follower.pose, down_m=airspace.takeoff.down_m - mission.flight.takeoff_height_m)
    follower.path = [top] * must_climb
    return must_climb


def way_inside(follower: PathFollower, situation: Situation) -> list[Pose]:
    """To the nearest place well inside the fence, facing its travel. Empty if it is there."""
    assert situation.airspace
    here = follower.pose
    inside = next(iter(situation.airspace.confine([here], here)), here)
    north, east, _ = inside.position - here.position
    yaw_rad = math.atan2(east, north) if math.hypot(north, east) > _INSIDE_M else here.yaw_rad
    return [replace(inside, yaw_rad=yaw_rad)] * (here.distance_to(inside) > _INSIDE_M)


def climb(follower: PathFollower, situation: Situation) -> bool:
    """True at the top. The setpoint waits for the motors to spool up, so that the aircraft does not leap after it."""
    lead_m = follower.pose.distance_to(situation.aircraft.pose)
    is_spooling = lead_m > _SPOOLING_LEAD_M and not situation.is_airborne
    follower.speed_m_s = _SPOOLING_M_S if is_spooling else situation.mission.flight.speed_m_s
    return follower.has_finished and lead_m < _STEADY_M


def begin_retrace(follower: PathFollower, situation: Situation) -> None:
    assert situation.airspace and situation.trail
    follower.path = [situation.airspace.at_allowed_height(pose) for pose in situation.trail.way_home(follower.pose)]
    follower.speed_m_s, follower.turns_first = min(situation.mission.flight.speed_m_s, RETRACE_SPEED_M_S), True


def nudge(follower: PathFollower, situation: Situation, move: Waypoint | None) -> str | None:
    """Returns why it was refused, or None."""
    assert situation.airspace
    if not (move and math.hypot(*astuple(move)[:3]) <= NUDGE_M + 1e-6 and abs(move.turn_rad) <= NUDGE_RAD + 1e-6):
        return f"A nudge is at most {NUDGE_M:g} m and {math.degrees(NUDGE_RAD):.0f} degrees"
    if not follower.has_finished and not follower.is_blocked:
        return "The aircraft is still moving"
    wanted = follower.pose.moved_by(move)
    allowed = situation.airspace.confine([wanted], follower.pose)
    if not allowed or allowed[0].distance_to(wanted) > 0.1:
        return "The fence is too near"
    if situation.guard.allowed_share(follower.pose.position, wanted.position - follower.pose.position) < 0.3:
        return "An obstacle is too near, or the range sensor does not see that way"
    follower.path, follower.speed_m_s = [wanted], _NUDGE_M_S
    return None


def descend(follower: PathFollower, situation: Situation) -> bool:
    """True once the ground has stopped the aircraft."""
    follower.path, follower.speed_m_s = [replace(follower.pose, down_m=follower.pose.down_m + 2)], _DESCENT_M_S
    return follower.pose.down_m - situation.aircraft.pose.down_m > _STOPPED_BY_GROUND_M
