"""The window, worked by clicks against the real state machine, which must accept all that it sends."""

# ruff: noqa: F811
import math
import time
from pathlib import Path

import pytest
from rig import Rig
from scripted import LEFT, briefing, slide
from test_window import ESC, show, window  # noqa: F401

from groundstation.messages import Action, Outcome, Phase
from groundstation.mission.schema import Goal
from planner.interface import Plan, Verdict, Waypoint


class Pilot:
    def __init__(self, qtbot, window, goals=1, **limits):
        self.qtbot, self.window, self.controls = qtbot, window, window.fly.controls
        self.rig = Rig(goals=[Goal(photo=Path())] * goals, **limits)
        self.flight, self.refusals = self.rig.flight, []
        window.commanded.connect(
            lambda it: self.refusals.append(self.flight.command(it.action, "The pilot", it.leg, it.nudge))
        )
        show(window, briefing(goals=goals))
        self.wait(0.1)
        self.slide("Slide to take off", 8)
        assert self.flight.phase is Phase.NAVIGATING

    def wait(self, seconds):
        telemetry = self.rig.run(seconds).telemetry.model_copy(update={"received_s": time.monotonic()})
        show(self.window, telemetry, self.flight.status())
        assert not any(self.refusals)

    def choose(self, action):
        self.qtbot.mouseClick(self.controls.buttons[action], LEFT)

    def slide(self, words, then_s):
        assert self.controls.slider.words == words
        slide(self.qtbot, self.controls.slider)
        self.wait(then_s)

    def planner_says(self, verdict, *path):
        self.flight.follow(Plan(verdict, "", path), self.rig.aircraft.odometry)
        self.wait(0.1)

    def moved_since(self, pose):
        return pose.waypoint_to(self.rig.aircraft.odometry)


def test_a_leg_waits_for_its_slide_and_nudges_go_where_their_buttons_say(qtbot, window):
    pilot = Pilot(qtbot, window, approve_legs="always")
    start = pilot.rig.aircraft.odometry
    pilot.planner_says(Verdict.FLYING, Waypoint(5, 0, 0, 0))
    pilot.wait(2)
    assert window.headline.state.text() == "Approve the next leg"
    assert pilot.moved_since(start).forward_m == pytest.approx(0, abs=0.2)
    pilot.slide("Slide to fly this leg of 5 m", 6)
    assert pilot.moved_since(start).forward_m == pytest.approx(5, abs=0.3)

    qtbot.keyClick(window, ESC)
    pilot.wait(1)
    pilot.choose(Action.NUDGE)
    pilot.slide("Slide to unlock nudging", 0.1)
    start = pilot.rig.aircraft.odometry
    for title in "Left", "Up", "Forward", "Turn ↷":
        qtbot.mouseClick(window.fly.nudge.buttons[title], LEFT)
        pilot.wait(2.5)
    moved = pilot.moved_since(start)
    assert (moved.forward_m, moved.right_m, moved.down_m) == pytest.approx((0.5, -0.5, -0.5), abs=0.15)
    assert math.degrees(moved.turn_rad) == pytest.approx(10, abs=2)


def test_probably_here_is_doubted_then_confirmed_and_the_next_goal_follows(qtbot, window):
    pilot, view = Pilot(qtbot, window, goals=2), window.fly.view
    pilot.planner_says(Verdict.PROBABLY_HERE)
    assert view.arrival.isVisible() and pilot.controls.slider.offered is None
    pilot.choose(Action.RESUME)
    pilot.slide("Slide to search on", 2)
    assert (pilot.flight.phase, pilot.flight.round.index) == (Phase.NAVIGATING, 0)

    pilot.planner_says(Verdict.PROBABLY_HERE)
    pilot.choose(Action.CONFIRM)
    pilot.slide("Slide to confirm the arrival", 2)
    view.goal.refresh()
    assert (view.goal.caption.text(), view.goal.name.text()) == ("GOAL 2 OF 2", "Mast 2")

    pilot.planner_says(Verdict.ARRIVED)
    pilot.wait(2)
    assert (pilot.flight.outcome, pilot.rig.photos) == (Outcome.ARRIVED, [0, 1])
    assert window.headline.state.text() == "Arrived, holding"
