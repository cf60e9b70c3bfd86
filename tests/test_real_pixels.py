"""The final approach on photographs. Their odometry is only nominal: no attitude, and distances from GPS or a guess."""

import math

import pymap3d
import pytest

from groundstation.mission.photos import read_photo
from planner.interface import GoalPhoto, Lens, Observation, Pose, Verdict
from planner.navigation.flight import FlightNavigator
from planner.navigation.guides import Homing
from planner.navigation.locator import Locator


def replay(frames, poses, goal, tilt_rad=0.0):
    """The plan at each frame, from a navigator that is carried along them."""
    lens = Lens(math.radians(frames[0].tags.horizontal_fov_deg), tilt_rad)
    navigator = FlightNavigator(Homing(), Locator(GoalPhoto(goal.pixels, lens.horizontal_fov_rad), lens))
    plans = []
    for frame, pose in zip(frames, poses, strict=True):
        plans.append(navigator.step(Observation(frame.pixels, lens, pose)))
        if plans[-1].verdict is not Verdict.FLYING:
            break
    return plans


@pytest.fixture(scope="module")
def street(samples):
    return [read_photo(path) for path in sorted((samples / "street").glob("*.jpg"))]


@pytest.mark.parametrize("goal", [6, 9, 12, 14])
def test_along_a_street_the_goal_is_ahead_until_its_own_frame(street, goal):
    plans = replay(street, [Pose(5.0 * index, 0, -1.6) for index in range(len(street))], street[goal])
    assert [plan.verdict for plan in plans] == [Verdict.FLYING] * goal + [Verdict.ARRIVED]
    located = {index: plan.insight.viewpoint for index, plan in enumerate(plans[:-1]) if plan.insight.inliers}
    assert goal - 1 in located
    assert all(way.forward_m > abs(way.right_m) for way in located.values())


@pytest.fixture(scope="module")
def aerial(samples):
    photos = [read_photo(path) for path in sorted((samples / "aerial").glob("*.JPG"))]
    places = [
        pymap3d.geodetic2ned(*each.tags.latitude_longitude, 0, *photos[0].tags.latitude_longitude, 0) for each in photos
    ]
    return photos, [Pose(north, east, -40, math.radians(45)) for north, east, _ in places]


@pytest.mark.parametrize("goal", [3, 5])
def test_looking_straight_down_it_arrives_only_at_the_goal_s_frame(aerial, goal):
    photos, poses = aerial
    plans = replay(photos[:6], poses[:6], photos[goal], -math.pi / 2)
    assert [plan.verdict for plan in plans] == [Verdict.FLYING] * goal + [Verdict.ARRIVED]


@pytest.mark.parametrize("goal", [7, 11])
def test_a_parallel_line_26_m_away_is_never_the_place(aerial, goal):
    photos, poses = aerial
    assert {plan.verdict for plan in replay(photos[:6], poses[:6], photos[goal], -math.pi / 2)} == {Verdict.FLYING}
