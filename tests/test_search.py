"""The navigator's decisions, with a guide and a locator that say what the test tells them."""

import numpy as np
import pytest

from planner.interface import Lens, Observation, Pose, Room, Scan, Verdict, Waypoint
from planner.navigation.flight import FlightNavigator
from planner.navigation.guides import Guess
from planner.navigation.legs import Legs
from planner.navigation.locator import Fix, Sighting

GOAL = Pose(60, 0, -10)


class Told:
    words = "Guided"

    def __init__(self, sees=lambda _: True):
        self._sees = sees

    def guess(self, observation, sighting, previous):
        return Guess(GOAL if previous else observation.odometry.moved_by(Waypoint(60, 0, 0, 0)), 0)

    def sight(self, observation):
        fix = Fix(GOAL, 300, 0.2, 1.0, 0.9, np.zeros((300, 4)))
        return Sighting(100, 0, 1, fix) if self._sees(observation.odometry) else Sighting()

    def rule_out(self, place):
        """It says the same whatever is ruled out."""


def fly(told, step_m=1.5, scan=lambda _: None, highest_m=50):
    """Returns the last plan and the track. Each step moves toward the plan's end, and takes its heading."""
    navigator, track = FlightNavigator(told, told), [Pose(0, 0, -10)]
    for _ in range(900):
        here = track[-1]
        plan = navigator.step(Observation(None, Lens(1.5), here, scan(here), Room(-4, -49, (200.0,) * 4)))
        if plan.verdict is not Verdict.FLYING:
            break
        end = here.moved_by(plan.path[0])
        position = here.position + (end.position - here.position) * min(1, step_m / (here.distance_to(end) + 1e-9))
        track.append(Pose.at(np.maximum(position, [-999, -999, -highest_m]), end.yaw_rad))
    return plan, track


@pytest.mark.parametrize("step_m", [0.25, 1.5, 16])
def test_it_arrives_at_any_speed(step_m):
    plan, track = fly(Told(), step_m)
    assert (plan.verdict, track[-1].distance_to(GOAL) < 1) == (Verdict.ARRIVED, True)


def test_a_fix_from_afar_does_not_prove_arrival():
    plan, track = fly(Told(lambda here: here.distance_to(GOAL) > 18))
    assert min(map(GOAL.distance_to, track)) < 1
    assert plan.verdict is Verdict.LOST


def test_a_downward_ray_alone_does_not_make_it_climb():
    _, track = fly(Told(), scan=lambda here: Scan(here, (None,) * 72, (False,) * 72, -here.down_m))
    assert min(pose.down_m for pose in track) > -10.1


def test_with_a_forward_sensor_it_faces_its_travel_to_the_end(monkeypatch):
    monkeypatch.setitem(globals(), "GOAL", Pose(60, 0, -10, 1.2))
    ahead = (20.0,) * 7 + (None,) * 59 + (20.0,) * 6
    plan, track = fly(Told(), scan=lambda here: Scan(here, ahead, (False,) * 72))
    assert plan.verdict is Verdict.ARRIVED
    assert all(abs(pose.yaw_rad) < 0.3 for pose in track if 1 < pose.north_m < 58)


def test_a_climb_that_is_stopped_does_not_stop_the_search():
    plan, track = fly(Told(lambda here: here.north_m > 20), highest_m=12)
    assert (plan.verdict, min(pose.down_m for pose in track)) == (Verdict.ARRIVED, -12)


@pytest.mark.parametrize("is_viewpoint", [False, True])
def test_no_leg_descends_onto_a_roof_that_was_seen_from_below(is_viewpoint):
    legs, wall = Legs(), (15.0, *[20.0] * 71)
    for here, around_m in ((Pose(0, 0, -20), wall), (Pose(13.8, 0, -21.6), (20.0,) * 72)):
        observation = Observation(None, Lens(1.5), here, Scan(here, around_m, tuple(each < 20 for each in around_m)))
        legs.sense(observation)
    assert legs.toward(observation, Pose(15, 0, -12), is_viewpoint)[0].down_m <= -21.5
