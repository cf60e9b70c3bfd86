"""Several goals in a row, "probably here", leg approval and nudges."""

import math
from pathlib import Path

import numpy as np
import pytest
from rig import Rig

from groundstation.flight.conditions import Condition
from groundstation.messages import Action, Outcome, Phase
from groundstation.mission.schema import Goal
from planner.interface import Plan, Verdict, Waypoint


def hovering(holds_s=(0,), **limits):
    return Rig(goals=[Goal(photo=Path(), hold_s=each) for each in holds_s], **limits).press(Action.START).run(9)


def says(rig, verdict):
    rig.flight.follow(Plan(verdict, "So it says"), rig.aircraft.odometry)
    return rig


def test_each_goal_gets_its_photo_its_hold_time_and_a_new_navigator():
    rig = hovering((5, 0), on_arrival="land")
    says(rig, Verdict.ARRIVED).run(4)
    assert (rig.flight.phase, rig.photos, rig.flight.outcome) == (Phase.AT_GOAL, [0], None)
    rig.run(1.5)
    assert (rig.flight.phase, rig.flight.status().goal, rig.flight.attempt) == (Phase.NAVIGATING, 1, 2)
    says(rig, Verdict.ARRIVED).run(2)
    assert (rig.flight.phase, rig.photos, rig.flight.outcome) == (Phase.LANDING, [0, 1], Outcome.ARRIVED)


def test_a_goal_is_not_left_without_its_photo():
    rig = hovering((0, 0))
    rig.has_camera = False
    says(rig, Verdict.ARRIVED).run(11)
    assert (rig.flight.phase, rig.flight.outcome, rig.flight.status().goal) == (Phase.HOLDING, Outcome.ABORTED, 0)


@pytest.mark.parametrize("stop", [Action.ABORT, Condition.BATTERY_RESERVE])
def test_a_stop_at_a_goal_ends_the_round(stop):
    rig = says(hovering((2, 0)), Verdict.ARRIVED).run(1)
    rig.press(stop) if stop is Action.ABORT else rig.conditions.add(stop)
    assert (rig.run(4).flight.phase, rig.flight.status().goal) == (Phase.HOLDING, 0)


def test_a_return_that_px4_cannot_make_becomes_a_hold():
    rig = says(hovering(on_arrival="return"), Verdict.ARRIVED).run(2)
    assert (rig.flight.phase, rig.flight.outcome) == (Phase.HOLDING, Outcome.ARRIVED)
    assert "It cannot return" in rig.flight.reason


def test_probably_here_waits_for_the_pilot():
    rig = hovering()
    assert rig.flight.command(Action.CONFIRM)
    says(rig, Verdict.PROBABLY_HERE).run(3)
    assert (rig.flight.outcome, rig.photos) == (Outcome.PROBABLY_HERE, [])
    rig.press(Action.RESUME).run(2)
    assert (rig.flight.phase, rig.flight.attempt) == (Phase.NAVIGATING, 1)
    says(rig, Verdict.PROBABLY_HERE).conditions.add(Condition.SUPERVISOR_LATCH)
    assert rig.run(0.1).flight.command(Action.CONFIRM) == Condition.SUPERVISOR_LATCH.words
    rig.conditions.clear()
    rig.run(0.1).press(Action.CONFIRM).run(2)
    assert (rig.flight.outcome, rig.photos) == (Outcome.ARRIVED, [0])


def test_without_range_data_a_real_aircraft_flies_only_approved_legs():
    rig = hovering(approve_legs="auto")
    rig.heading_for = Waypoint(15, 0, 0, 0)
    number = rig.run(3).flight.status().leg_number
    assert abs(rig.track[-1][0]) < 0.1
    assert rig.flight.command(Action.APPROVE, leg=number - 1)
    rig.heading_for = Waypoint(0, 15, 0, 0)
    rig.press(Action.APPROVE, leg=number).run(12)
    assert rig.track[-1][:2] == pytest.approx([15, 0], abs=0.4)
    assert rig.flight.status().leg_number == number + 1
    rig.press(Action.ABORT).run(1)
    assert rig.flight.command(Action.APPROVE, leg=number + 1)


def test_small_steps_cannot_creep_past_approval():
    rig = hovering(approve_legs="always")
    rig.heading_for = Waypoint(0.8, 0, 0, 0)
    assert rig.run(10).track[-1][0] < 1.1


def test_a_nudge_is_small_and_only_while_holding():
    rig, step = hovering(), Waypoint(0, 1, 0, 0)
    assert rig.flight.command(Action.NUDGE, nudge=step)
    rig.press(Action.ABORT).run(1)
    for wild in (None, Waypoint(1, 1, 0, 0), Waypoint(0, 0, 0, 1), Waypoint(math.nan, 0, 0, 0)):
        assert rig.flight.command(Action.NUDGE, nudge=wild)
    before = rig.track[-1]
    rig.press(Action.NUDGE, nudge=step).run(0.2)
    assert rig.flight.command(Action.NUDGE, nudge=step) == "The aircraft is still moving"
    assert rig.run(5).track[-1] - before == pytest.approx(np.array([0, 1, 0]), abs=0.15)
    for _ in range(2):
        rig.press(Action.NUDGE, nudge=Waypoint(0, 0, 1, 0)).run(4)
    assert rig.flight.command(Action.NUDGE, nudge=Waypoint(0, 0, 1, 0)) == "The fence is too near"
    rig.conditions.add(Condition.SUPERVISOR_LATCH)
    assert rig.run(0.1).flight.command(Action.NUDGE, nudge=step) == Condition.SUPERVISOR_LATCH.words


def test_a_place_that_was_left_cannot_be_confirmed():
    rig = hovering()
    rig.heading_for = Waypoint(4, 0, 0, 0)
    says(rig.run(2), Verdict.PROBABLY_HERE).run(2).press(Action.RETRACE).run(20)
    assert (rig.flight.phase, rig.flight.command(Action.CONFIRM)) == (Phase.HOLDING, "There is no place to confirm")
