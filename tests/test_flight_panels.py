"""What the panels draw and what the pilot is told, on a clock that the test holds."""

import math
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import QRectF
from scripted import briefing, on_the_ground, plain_jpeg, status, telemetry

from groundstation.flight.conditions import Condition
from groundstation.messages import Action, AutopilotText, Frame, GoalReached, Phase, PlanReply, Reply
from groundstation.ui import preferences
from groundstation.ui.fly import speech
from groundstation.ui.fly.alerts import LOST_CORE, Alert, Alerts, Priority
from groundstation.ui.fly.arrival import ArrivalPanel
from groundstation.ui.fly.goal import GoalPanel
from groundstation.ui.fly.instruments import UNKNOWN, Instruments
from groundstation.ui.fly.links import Links
from groundstation.ui.fly.overlay import Viewfinder
from groundstation.ui.fly.planner import PlannerPanel
from groundstation.ui.fly.progress import Point, Series
from groundstation.ui.fly.video import VideoPanel
from planner.interface import Arrival, Candidate, Insight, Lens, Plan, Pose, Verdict, Waypoint

HOVER = Pose(0, 0, -10)
NAVIGATING = {"phase": Phase.NAVIGATING, "outcome": None}


class Clock:
    now_s = 100.0

    def __call__(self):
        return self.now_s


@pytest.fixture
def clock(qapp):
    return Clock()


def fed(panel, *messages):
    for message in messages:
        panel.take(message)
    panel.refresh()
    return panel


def colour_at(widget, right, down):
    image = widget.grab().toImage()
    return image.pixelColor(round(right * image.width()), round(down * image.height()))


def thought(**insight):
    plan = Plan(Verdict.FLYING, "", insight=Insight(**insight))
    return PlanReply(captured_s=100, plan=plan, planning_s=0.1, odometry=HOVER)


def filming(clock, *messages, colour=(0, 0, 0)):
    video = VideoPanel(clock)
    video.resize(640, 480)
    return fed(video, briefing(), *messages, Frame(received_s=100, jpeg=plain_jpeg(colour)))


angles = st.floats(-0.6, 0.6)


@given(angles, angles, angles, angles, st.floats(-10, 10), st.floats(-10, 10))
def test_a_place_is_drawn_where_the_planners_camera_sees_it(yaw, pitch, roll, tilt, right, down):
    lens, body = Lens(1.4, tilt), Pose(3, -4, -10, yaw, pitch, roll)
    seen = np.array([right, down, 20.0])
    place = body.position + lens.world_from_camera(body) @ seen
    view = Viewfinder(lens, body, QRectF(0, 0, 640, 480))
    assert view.point(place).toTuple() == pytest.approx((lens.matrix(640, 480) @ seen / 20)[:2] + 0.5)
    assert view.point(2 * body.position - place) is None


def test_the_path_is_drawn_from_the_pose_at_which_the_picture_was_taken(clock):
    turned_since = telemetry(received_s=100, pose=Pose(0, 0, -10, math.pi))
    ahead_and_right = status(**NAVIGATING, path=(Pose(20, 10, -10),))
    video = filming(clock, telemetry(received_s=99.8), turned_since, ahead_and_right)
    assert colour_at(video, 0.75, 0.5).red() > 200
    assert colour_at(video, 0.25, 0.5).red() == 0


def test_the_fan_is_coloured_by_cost(clock):
    fan = Candidate(Waypoint(20, -10, 0, 0), 0.1), Candidate(Waypoint(20, 10, 0, 0), 0.9)
    video = filming(clock, telemetry(received_s=99.8), status(**NAVIGATING), thought(candidates=fan))
    best, worst = colour_at(video, 0.25, 0.5), colour_at(video, 0.75, 0.5)
    assert best.green() > 200 > best.red()
    assert worst.red() > 200 > worst.green()


def test_the_goal_blends_in_and_a_frozen_picture_turns_grey(clock):
    video = filming(clock, colour=(0, 0, 200))
    video.set_blend(0.5)
    assert colour_at(video, 0.5, 0.2).getRgb()[:3] == pytest.approx((100, 0, 100), abs=6)
    clock.now_s += 3
    video.refresh()
    assert video.notice == "No video for 3 s"
    assert colour_at(video, 0.5, 0.2).value() < 40


def test_stale_readings_are_not_shown_and_links_show_their_age(clock):
    flying = telemetry(received_s=100, velocity_m_s=(3, 4, -1), pose=Pose(30, 40, -10, -math.pi / 2))
    messages = briefing(), flying, status(time_left_s=125, planner_heard_s=99.5)
    instruments, links = fed(Instruments(clock), *messages), fed(Links(clock), *messages)
    assert [each.text() for each in instruments.values.values()] == [
        "10.0 m",
        "5.0 m/s",
        "50 m",
        "80%",
        "2:05",
        "Offboard",
    ]
    assert instruments.attitude.degrees == (0, 0, 270)
    clock.now_s += 2
    assert {each.text() for each in fed(instruments).values.values()} == {UNKNOWN}
    shown = {each.text(): each.property("tone") or "" for each in fed(links).ages.values()}
    assert (shown["Aircraft 2.0 s"], shown["Planner 2.5 s"], shown["No video"]) == ("danger", "", "")


def test_heat_lies_on_its_part_of_the_photo_and_starts_afresh_with_each_goal(clock):
    def grid(hot):
        return tuple(None if cell < 4 or cell > 11 else float(cell == hot) for cell in range(16))

    insight = thought(explained=grid(4), unexplained=grid(11), photo_share=(1, 0.5), viewpoint=Waypoint(3, 4, 0, 0))
    panel = fed(PlannerPanel(clock), briefing(goals=2), status(**NAVIGATING), insight)
    for heat_map in panel.explained, panel.unexplained:
        heat_map.setFixedSize(320, 240)
    assert colour_at(panel.explained, 0.12, 0.25).blue() > 200 > colour_at(panel.explained, 0.88, 0.75).blue()
    assert colour_at(panel.unexplained, 0.88, 0.75).red() > 200 > colour_at(panel.unexplained, 0.12, 0.25).red()
    assert panel.facts["Viewpoint"].text() == "5 m, a guess"
    fed(panel, status(**NAVIGATING, goal=1))
    assert (panel.progress.to_go_m.points, panel.unexplained.notice) == ([], "Not scored yet")


@given(st.lists(st.floats(), max_size=10), st.floats())
def test_no_number_from_the_planner_breaks_the_drawing(qapp, cells, number):
    clock, end = Clock(), Waypoint(number, 1, 0, 0)
    odd = thought(explained=tuple(cells), unexplained=tuple(cells), viewpoint=end, candidates=(Candidate(end, number),))
    with np.errstate(all="ignore"):
        assert not filming(clock, telemetry(received_s=99.8), status(**NAVIGATING), odd).grab().isNull()
        assert not fed(PlannerPanel(clock), briefing(), odd).grab().isNull()


def test_an_hour_of_progress_keeps_its_ends_in_a_few_points():
    series = Series()
    for step in range(36_000):
        series.add(Point(step / 10, step))
    assert len(series.points) <= 200
    assert (series.points[0].value, series.points[-1].value) == (0, 35_999)
    assert max(np.diff([point.time_s for point in series.points])) < 130


def test_an_arrival_shows_its_error_and_its_own_goal(clock):
    def reached(goal, arrival):
        return GoalReached(goal=goal, pose=HOVER, reason="Matched", arrival=arrival, jpeg=plain_jpeg((0, 0, 200)))

    messages = briefing(goals=3), reached(1, Arrival(0.42, ((0.1, 0.1, 0.2, 0.1),))), status(**NAVIGATING, goal=2)
    goal, panel = fed(GoalPanel(clock), *messages), fed(ArrivalPanel(clock), *messages)
    assert (goal.caption.text(), goal.name.text()) == ("GOAL 3 OF 3", "Mast 3")
    assert panel.verdict.text() == "Goal 2: about 0.4 m from the viewpoint"
    assert colour_at(panel.pictures, 0.25, 0.5).getRgb()[:3] == pytest.approx((200, 40, 0), abs=6)
    assert colour_at(panel.pictures, 0.75, 0.5).blue() > 190
    assert fed(panel, reached(2, None)).verdict.text() == "Goal 3: not verified by matching"
    assert fed(panel, on_the_ground(), status(phase=Phase.ENGAGING)).verdict.text() == "No arrival yet"


def test_the_worst_alert_comes_first_and_is_told_once(clock):
    alerts, told = Alerts(clock), []
    alerts.raised.connect(lambda alert: told.append(alert.words))
    low, critical = Condition.BATTERY_LOW, Condition.BATTERY_CRITICAL
    alerts.take(on_the_ground(checks=(low.check,)))
    alerts.take(Reply(action=Action.ABORT, refusal="The aircraft is on the ground"))
    assert (told, alerts.current()) == ([], [])
    for checks in (critical.check,), (), (critical.check,):
        alerts.take(status(checks=checks))
    alerts.take(AutopilotText(text="Wind", is_warning=True))
    assert told == [critical.words, "Aborted, holding", "PX4: Wind"]
    assert [alert.words for alert in alerts.current()] == [critical.words, "PX4: Wind"]
    clock.now_s += 9
    alerts.check()
    assert alerts.current() == [Alert(Priority.CRITICAL, LOST_CORE)]


def test_urgent_speech_cuts_in_and_old_news_is_dropped(qtbot, qapp, monkeypatch, tmp_path):
    spoken = tmp_path / "spoken"
    spoken.touch()
    voice = "import sys, time; print(s := input(), file=open(sys.argv[1], 'a')); time.sleep(99 * (s == 'long'))"
    monkeypatch.setattr(speech, "VOICE", [sys.executable, "-S", "-c", voice, str(spoken)])
    monkeypatch.setattr(speech, "_STALE_S", 60)
    preferences.update(speech=True)
    speaker = speech.Speaker(qapp)
    speaker.say(Alert(Priority.CAUTION, "long"))
    qtbot.waitUntil(lambda: "long" in spoken.read_text(), timeout=20_000)
    for priority in Priority.NEWS, Priority.CAUTION, Priority.CRITICAL:
        speaker.say(Alert(priority, priority.name))
    qtbot.waitUntil(lambda: spoken.read_text().split() == ["long", "CRITICAL", "CAUTION"], timeout=20_000)
    speaker.hush()

    monkeypatch.setattr(speech, "VOICE", [str(tmp_path / "absent")])
    with qtbot.waitSignal(speaker.failed):
        speaker.say(Alert(Priority.NEWS, "anything"))
