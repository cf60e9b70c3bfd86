"""The range sensor, video faults, and `sim` with and without --follow."""

import math
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from types import SimpleNamespace

import av
import numpy as np
import pytest
from pymavlink.dialects.v20 import all as mav
from stand_in_rig import town
from typer.testing import CliRunner

from groundstation.cli.main import app
from groundstation.link.processes import LOOPBACK, free_port, stop
from groundstation.messages import Mode
from groundstation.mission.schema import Rehearsal
from groundstation.sim.autopilot import Autopilot
from groundstation.sim.dynamics import STEP_S, Quadrotor
from groundstation.sim.follow import Follower
from groundstation.sim.mavlink import MavlinkPort
from groundstation.sim.ranging import RangeSensor
from groundstation.sim.realtime import Simulator, stage
from groundstation.sim.scenery import Rect, Shape, Solid
from groundstation.sim.settings import FRAME_RATE_HZ, Fault, SimulatorSettings
from groundstation.sim.stream import VideoStream
from groundstation.sim.udp import UdpLink
from planner.interface import Pose


def listening():
    port = free_port(socket.SOCK_DGRAM)
    return UdpLink(None, own=(LOOPBACK, port)), port


def video_socket():
    receiver = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    receiver.bind((LOOPBACK, 0))
    return receiver


@contextmanager
def running_sim(*options):
    station, port = listening()
    with closing(station), video_socket() as video, ExitStack() as cleanup:
        ports = "--mavlink-port", str(port), "--video-port", str(video.getsockname()[1])
        cleanup.callback(stop, subprocess.Popen([sys.executable, "-m", "groundstation", "sim", *ports, *options]))
        video.settimeout(30)
        yield station, video


def polls():
    deadline_s = time.monotonic() + 60
    while time.monotonic() < deadline_s:
        yield time.sleep(0.01)
    pytest.fail("it never happened")


def test_the_range_sensor_sees_walls_roofs_and_open_sky():
    sensor = RangeSensor(replace(town(), solids=[Solid(Shape.BOX, Rect(10, -2, 14, 2), 0, 8, (1, 1, 1))]))
    scans = [sensor.scan(Pose(0, 0, -5, yaw_rad=math.pi / 2)) for _ in range(200)]
    around = np.array([scan.around_m for scan in scans])
    assert list(np.flatnonzero(np.isfinite(around).any(0))) == [52, 53, 54, 55, 56]  # To the left
    assert np.nanmean(around[:, 54]) == pytest.approx(10, abs=0.05)
    assert 0.05 < np.nanstd(around[:, 54]) < 0.3
    assert 0.01 < np.isnan(around).mean() < 0.03
    above = [sensor.scan(Pose(12, 0, -11)) for _ in range(9)]
    assert np.nanmedian([scan.below_m for scan in above]) == pytest.approx(3, abs=0.1)
    assert {2001} <= {cm for scan in above for cm in scan.as_mavlink(0)[0].distances} <= {2001, 65535}


def pictures_sent(fault):
    """Two healthy seconds of a growing bar, then two with the fault: the bar's width in each decoded picture."""
    decoder, packets, widths = av.CodecContext.create("h264", "r"), [], []
    with video_socket() as video, closing(VideoStream(video.getsockname()[1])) as stream:
        stream._container, container = SimpleNamespace(mux=packets.append), stream._container
        for number in range(4 * FRAME_RATE_HZ):
            picture = np.zeros((480, 640, 3), np.uint8)
            picture[:, : 8 * number] = 200
            stream.send_oldest(fault if number >= 2 * FRAME_RATE_HZ else None)
            stream.add(picture, fault if number >= 2 * FRAME_RATE_HZ else None)
        stream._container = container
    for packet in packets:
        for frame in decoder.decode(av.Packet(bytes(packet))):
            widths.append(None if frame.is_corrupt else round((frame.to_ndarray(format="gray")[0] > 100).sum() / 8))
    return widths


@pytest.mark.parametrize(
    ("fault", "widths"),
    [
        (None, list(range(56))),
        (Fault.VIDEO_CUT, list(range(26))),
        (Fault.VIDEO_FROZEN, [*range(30), *[29] * 26]),
        (Fault.VIDEO_REPEATED, [*range(30), *range(15, 30), *range(15, 26)]),
    ],
)
def test_video_faults(fault, widths):
    assert pictures_sent(fault) == widths


def test_corrupt_video_is_mostly_undecodable():
    widths = pictures_sent(Fault.VIDEO_CORRUPT)
    assert widths[:26] == list(range(26))
    assert widths.count(None) > 20


def test_injected_faults_reach_the_aircraft():
    simulator = Simulator(SimulatorSettings(rehearsal=Rehearsal(), mavlink_port=0, video_port=0, unique_id=1))

    def after(fault, seconds):
        simulator.inject(fault)
        for _ in range(round(seconds / STEP_S)):
            simulator.autopilot.step()
        return simulator.truth()

    hover = after(Fault.HAND_FLOWN_HOVER, 12)
    assert (hover.mode, hover.pose.down_m) == (Mode.POSITION, pytest.approx(-8, abs=0.2))
    assert after(Fault.ESTIMATOR_RESET, 6).pose.distance_to(hover.pose) == pytest.approx(2, abs=0.2)
    # The station must act on a critical battery before PX4 would.
    assert after(Fault.BATTERY_CRITICAL, 1).mode is Mode.POSITION
    assert simulator.autopilot.battery_share == pytest.approx(0.09, abs=0.005)
    assert after(Fault.ODOMETRY_DEAD, 5).mode is Mode.ALTITUDE


def test_sim_is_an_aircraft_with_a_camera_and_a_range_sensor():
    heard = {}
    with running_sim("--aircraft", "gps", "--stock", "--town", "2") as (station, video):
        for _ in polls():
            heard |= {message.get_type(): message for message in station.waiting()}
            if heard.keys() >= {"PARAM_VALUE", "GLOBAL_POSITION_INT", "OBSTACLE_DISTANCE", "DISTANCE_SENSOR"}:
                break
            station.send_as_companion(mav.MAVLink_param_request_read_message(1, 1, b"COM_OBL_RC_ACT", -1))
        assert video.recv(2000)
    assert heard["PARAM_VALUE"].param_value == 0
    assert "RC_CHANNELS" not in heard
    assert heard["GLOBAL_POSITION_INT"].lat / 1e7 == pytest.approx(47.3977, abs=1e-4)


def test_follow_supplies_only_the_camera_and_the_range_sensor():
    autopilot, port, heard = Autopilot(Quadrotor(*stage(Rehearsal()))), free_port(socket.SOCK_DGRAM), {}
    with (
        closing(MavlinkPort(autopilot, port, unique_id=1)) as outside,
        running_sim("--follow", f"udpin://{LOOPBACK}:{port}") as (station, video),
    ):
        for _ in polls():
            outside.receive()
            autopilot.step()
            outside.report()
            heard |= {message.get_type(): message for message in station.waiting()}
            if heard and not autopilot.armed:
                autopilot.hover_by_hand(8)
            if "DISTANCE_SENSOR" in heard and 770 < heard["DISTANCE_SENSOR"].current_distance < 830:
                break
        assert video.recv(2000)
    assert autopilot.aircraft.pose.down_m == pytest.approx(-8, abs=1)
    assert heard.keys() == {"OBSTACLE_DISTANCE", "DISTANCE_SENSOR"}


def test_the_follower_starts_at_the_takeoff_point_keeps_to_one_vehicle_and_notices_silence():
    link, port = listening()
    follower = Follower(link, takeoff=Pose(100, 200, 0, yaw_rad=math.pi / 2))

    def report(system_id, north_m, now_s):
        vehicle.system_id = system_id
        vehicle.send_as_autopilot(mav.MAVLink_local_position_ned_message(0, north_m, -4, 0, 0, 0, 0))
        vehicle.send_as_autopilot(mav.MAVLink_attitude_message(0, 0, 0.25, 0, 0, 0, 0))
        time.sleep(0.05)
        return follower.pose(now_s)

    with closing(link), closing(UdpLink((LOOPBACK, port))) as vehicle:
        assert report(7, 6, 0.0).position == pytest.approx([100, 200, 0])
        assert {(each.command, each.target_system) for each in vehicle.waiting()} == {(511, 7)}
        report(7, 16, 0.1)
        report(7, math.nan, 0.2)
        pose = report(8, 50, 0.3)
        assert [*pose.position, pose.yaw_rad, pose.pitch_rad] == pytest.approx([100, 210, 0, math.pi / 2, 0.25])
        assert follower.pose(1.5) is None


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--follow", "serial:///dev/null:57600"], "cannot be followed"),
        (["--follow", f"udpin://{LOOPBACK}:99999"], "cannot be followed"),
        (["--follow", f"udpin://{LOOPBACK}:{{taken}}"], "cannot be opened"),
        (["--follow", f"udpin://{LOOPBACK}:{{taken}}", "--stock"], "which --follow replaces"),
    ],
)
def test_sim_refuses_in_plain_words(options, words):
    with video_socket() as other:
        result = CliRunner().invoke(app, ["sim", *(each.format(taken=other.getsockname()[1]) for each in options)])
    assert result.exit_code == 2
    assert words in result.output
