import math
from itertools import product

import numpy as np
import pytest

from groundstation.flight.path import PathFollower
from groundstation.messages import Setpoint
from groundstation.sim.camera import FRAME_SIZE, LENS, Camera
from groundstation.sim.dynamics import STEP_S, Quadrotor
from groundstation.sim.episodes import make_episode
from groundstation.sim.scenery import Finish, Rect, Shape, Solid, Town
from groundstation.sim.town import Split, make_town
from planner.interface import Pose, Waypoint, wrap_angle


@pytest.fixture(scope="module")
def red_tower():
    """A town with one tower 40 m north of the middle, and a poster far behind."""
    town = make_town(Split.VALIDATION, 0)
    tower = Solid(Shape.BOX, Rect.around(40, 10, 2, 2), 0, 20, (1, 0, 0), is_building=True)
    poster = Solid(Shape.BOX, Rect.around(-200, 0, 1, 1), 0, 1, (1, 1, 1), Finish.POSTER)
    return Town(town.seed, town.roads, [], [tower, poster], town.light)


def test_a_seed_gives_one_town_and_splits_share_none():
    assert make_town(Split.TEST, 3).solids == make_town(Split.TEST, 3).solids
    assert len({tuple(make_town(split, 3).solids) for split in Split}) == 3


def test_episodes_follow_the_benchmark_s_rules():
    episodes = [make_episode(Split.TEST, number) for number in range(24)]
    bearings = []
    for episode in episodes:
        way = episode.start.waypoint_to(episode.goal)
        bearings.append(math.degrees(math.atan2(way.right_m, way.forward_m)))
        assert 45 <= episode.start.distance_to(episode.goal) <= 70
        assert abs(way.down_m) >= 2
        assert episode.town.line_clearance_m(episode.start.position, episode.goal.position) >= 3
    assert -70 <= min(bearings) < -50
    assert 50 < max(bearings) <= 70
    assert sum(each.town.highest_roof_m(each.goal.position, 25) > -each.goal.down_m for each in episodes) == 12


@pytest.mark.parametrize("pose", [Pose(0, 0, -10), Pose(5, 25, -15, yaw_rad=-0.2, pitch_rad=0.15, roll_rad=0.2)])
def test_the_camera_agrees_with_the_lens_that_navigators_are_given(red_tower, pose):
    with Camera(red_tower) as camera:
        picture = camera.capture(pose).astype(int)
    rows, columns = np.nonzero(picture[..., 0] > picture[..., 1] + 60)
    corners = np.array(list(product((39, 41), (9, 11), (0, -20))))
    seen = (corners - pose.position) @ pose.world_from_camera @ LENS.matrix(*FRAME_SIZE).T
    seen = seen[:, :2] / seen[:, 2:]
    outline = [columns.min(), rows.min(), columns.max(), rows.max()]
    np.testing.assert_allclose(outline, [*seen.min(0), *seen.max(0)], atol=2)


@pytest.mark.parametrize(("east_m", "height_m", "crashes"), [(10, 10, True), (12, 10, False), (10, 21, False)])
def test_collisions(red_tower, east_m, height_m, crashes):
    aircraft = Quadrotor(red_tower, Pose(0, east_m, -height_m))
    follower = PathFollower(aircraft.odometry, speed_m_s=5)
    follower.path = [aircraft.odometry.moved_by(Waypoint(60, 0, 0, 0))]
    for _ in range(800):
        aircraft.step(follower.advance(STEP_S))
    assert aircraft.crashed == crashes


def test_braking_and_turning_are_like_real_px4_s(red_tower):
    """PX4 stopped 1.8 m past a point from 2.8 m/s, and turned 85 degrees of a 90 degree step in a second."""
    aircraft = Quadrotor(red_tower, Pose(0, -50, -10))
    follower = PathFollower(aircraft.odometry, speed_m_s=2.8)
    follower.path = [aircraft.odometry.moved_by(Waypoint(60, 0, 0, 0))]
    for _ in range(500):
        aircraft.step(follower.advance(STEP_S))
    assert aircraft.pose.pitch_rad < 0
    point, poses = Pose.at(aircraft.odometry.position, math.pi / 2), []
    for _ in range(100):
        aircraft.step(Setpoint(pose=point, velocity_m_s=(0, 0, 0), acceleration_m_s2=(0, 0, 0)))
        poses.append(aircraft.odometry)
    assert max(pose.north_m for pose in poses) - point.north_m == pytest.approx(1.8, rel=0.25)
    assert math.degrees(wrap_angle(poses[49].yaw_rad)) == pytest.approx(85, rel=0.25)
