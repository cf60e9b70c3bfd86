import math

import numpy as np
import pytest

from groundstation.experiments.choices import Control
from groundstation.experiments.lockstep import Result
from groundstation.experiments.online import Evaluation, run_episode, summarise
from groundstation.sim.camera import LENS, Camera
from groundstation.sim.episodes import make_episode
from groundstation.sim.town import Split
from planner.choices import Profile
from planner.interface import Observation, Pose, Verdict, Waypoint, wrap_angle
from planner.model.files import load_model
from planner.navigation.locator import Locator
from planner.navigation.profiles import make_navigator
from resources import DEMO_MODEL


@pytest.fixture(scope="module")
def episode():
    return make_episode(Split.VALIDATION, 1)


@pytest.fixture(scope="module")
def approach(episode):
    """Tilted views from 22 m to 10 m short of the goal."""
    toward_start = (episode.start.position - episode.goal.position) / episode.start.distance_to(episode.goal)
    poses = [
        Pose.at(episode.goal.position + metres * toward_start, episode.goal.yaw_rad + 0.1, -0.08, 0.05)
        for metres in (22, 18, 14, 10)
    ]
    with Camera(episode.town) as camera:
        return [Observation(camera.capture(pose), LENS, pose) for pose in poses]


def test_geometry_finds_the_photo_s_viewpoint(episode, approach):
    locator = Locator(episode.photograph_goal().pixels, LENS)
    first, *_, last = map(locator.locate, approach)
    assert first is None
    assert last.viewpoint.distance_to(episode.goal) < 1
    assert abs(wrap_angle(last.viewpoint.yaw_rad - episode.goal.yaw_rad)) < math.radians(2)


def test_geometry_finds_nothing_in_another_town_or_a_blank_photo(approach):
    for photo in (make_episode(Split.VALIDATION, 2).photograph_goal().pixels, np.zeros((480, 640, 3), np.uint8)):
        assert list(map(Locator(photo, LENS).locate, approach)) == [None] * 4


@pytest.mark.parametrize("side", [-1, 1])
def test_the_world_model_alone_turns_toward_the_photo(episode, side):
    """The aircraft stays in one place, so geometry has no baseline to work from."""
    way = episode.goal.position - episode.start.position
    course = math.atan2(way[1], way[0])
    navigator = make_navigator(Profile.FLIGHT, load_model(DEMO_MODEL), episode.photograph_goal().pixels, LENS)
    pose = Pose.at(episode.start.position, course + side * math.radians(60))
    with Camera(episode.town) as camera:
        for _ in range(3):
            plan = navigator.step(Observation(camera.capture(pose), LENS, pose))
            pose = pose.moved_by(Waypoint(0, 0, 0, plan.path[-1].turn_rad))
    assert plan.reason == "Following the world model"
    assert abs(wrap_angle(pose.yaw_rad - course)) < math.radians(25)


@pytest.mark.parametrize("profile", Profile)
def test_each_profile_plans_with_the_authors_kind_of_model(vectors, episode, approach, profile):
    model = load_model(vectors / "tiny_checkpoint.pt", encoder_heads=3)
    plan = make_navigator(profile, model, episode.photograph_goal().pixels, LENS).step(approach[0])
    assert plan.verdict is Verdict.FLYING
    assert approach[0].odometry.moved_by(plan.path[0]).distance_to(approach[0].odometry) < 9


def test_a_lockstep_episode_arrives_and_the_blind_control_flies_the_mean_distance():
    arrival = run_episode(Evaluation(DEMO_MODEL, split=Split.VALIDATION), 1)
    assert (arrival.ending, arrival.goal_error_m < 2) == ("arrived", True)
    blind = run_episode(Evaluation(DEMO_MODEL, split=Split.VALIDATION, control=Control.STRAIGHT), 1)
    assert (blind.ending, blind.flown_m) == ("arrived", pytest.approx(57.5, abs=1.5))


def test_scores_count_only_the_navigator_s_own_stops():
    endings = [("arrived", 1, 50), ("arrived", 19, 100), ("arrived", 21, 50), ("collision", 1, 50), ("timeout", 1, 50)]
    scores = summarise([Result(ending, error_m, 50, flown_m, {}, 10, 2) for ending, error_m, flown_m in endings])
    wanted = {"success_20m": 0.4, "success_3m": 0.2, "spl": 0.3, "collisions": 1, "false_arrivals": 1, "step_s": 0.2}
    assert {key: scores[key] for key in wanted} == pytest.approx(wanted)
