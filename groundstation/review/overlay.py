"""Lays a second flight over a first. Each has its own local frame, and without GPS its own north."""

from dataclasses import dataclass
from pathlib import Path

from groundstation.logs.reader import FlightLog
from groundstation.logs.summary import Summary
from groundstation.messages import GoalReached, Status, Telemetry
from groundstation.mission.globe import Projection
from groundstation.review.reel import armed_track
from planner.errors import InputError
from planner.interface import Array, Pose, yaw_rotation

_Anchors = tuple[Pose, Pose]
"""One real place and heading, in this flight's frame and in the other's."""


@dataclass(frozen=True)
class Overlay:
    path: Path
    summary: Summary
    track: Array
    """Rows of (north, east) in the first flight's frame."""
    later_s: float
    """Added to its times, it arms when the first flight does."""
    placing: str
    """How far its place on the map can be trusted, in words."""


def overlay(log: FlightLog, path: Path) -> Overlay:
    with FlightLog(path) as other:
        if not (log.armed and other.armed):
            raise InputError(f"{other.path if log.armed else log.path} holds no flight: the aircraft never armed.")
        if anchors := _by_gps(log, other):
            placing = "Placed by GPS."
        elif anchors := _by_arrival(log, other):
            placing = "Placed so that the two arrivals coincide."
        elif anchors := _by_takeoff(log, other):
            placing = "Placed as if it took off from the same spot, facing the same way."
        else:
            raise InputError(f"{path} has no GPS, arrival or takeoff by which to place it beside this flight.")
        if not {goal.jpeg for goal in log.briefing.goals} & {goal.jpeg for goal in other.briefing.goals}:
            placing += " It flew to another photo."
        ours, theirs = anchors
        turn = yaw_rotation(ours.yaw_rad - theirs.yaw_rad)[:2, :2]
        track = (armed_track(other)[:, 1:] - theirs.position[:2]) @ turn.T + ours.position[:2]
        return Overlay(path, other.summary, track, log.armed[0][0] - other.armed[0][0], placing)


def _by_gps(log: FlightLog, other: FlightLog) -> _Anchors | None:
    ours, theirs = (each.stream(Telemetry).at(sum(each.armed[-1]) / 2) for each in (log, other))
    if not (ours and theirs and ours.has_gps and theirs.has_gps):
        return None
    if not (ours.latitude_longitude_deg and theirs.latitude_longitude_deg):
        return None
    east_m, north_m = Projection(ours.latitude_longitude_deg).east_north(theirs.latitude_longitude_deg)
    there = Pose(ours.pose.north_m + north_m, ours.pose.east_m + east_m, 0)
    return there, Pose(theirs.pose.north_m, theirs.pose.east_m, 0)


def _by_arrival(log: FlightLog, other: FlightLog) -> _Anchors | None:
    ours, theirs = _verified_arrivals(log), _verified_arrivals(other)
    return next(((pose, theirs[photo]) for photo, pose in ours.items() if photo in theirs), None)


def _verified_arrivals(log: FlightLog) -> dict[bytes, Pose]:
    goals = log.briefing.goals
    reached = (each for _, each in log.notable if isinstance(each, GoalReached) and each.arrival)
    return {goals[each.goal].jpeg: each.pose for each in reached if 0 <= each.goal < len(goals)}


def _by_takeoff(log: FlightLog, other: FlightLog) -> _Anchors | None:
    ours, theirs = (each.stream(Status).at(sum(each.armed[-1]) / 2) for each in (log, other))
    return (ours.takeoff, theirs.takeoff) if ours and theirs and ours.takeoff and theirs.takeoff else None
