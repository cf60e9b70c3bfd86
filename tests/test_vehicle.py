"""The vehicle link, through MAVSDK over UDP, against recordings of real PX4."""

import asyncio
import math
import socket
import time
from itertools import groupby

import pytest
from pymavlink import mavutil

from groundstation.flight.jumps import JumpDetector
from groundstation.link.processes import LOOPBACK, free_port
from groundstation.messages import Mode, Request, Setpoint
from groundstation.vehicle.history import PoseHistory
from groundstation.vehicle.link import VehicleLink
from groundstation.vehicle.reports import MESSAGES, Reports
from planner.interface import Pose


def recording(samples, name):
    log = mavutil.mavlink_connection(str(samples / "px4" / f"{name}.tlog"), dialect="all")
    messages = list(iter(log.recv_match, None))
    log.close()
    return [
        (message._timestamp - messages[0]._timestamp, message)
        for message in messages
        if message.get_srcSystem() == 1 and message.get_type() in MESSAGES
    ]


def telemetry_of(samples, name):
    reports = Reports()
    for time_s, message in recording(samples, name):
        reports.add(message.get_type(), message.to_dict(), time_s)
        if telemetry := reports.telemetry(time_s):
            yield time_s, telemetry


def test_dead_odometry_and_a_jump_are_seen_in_time(samples):
    flight = list(telemetry_of(samples, "odom_fault"))
    assert 23 < next(time_s for time_s, each in flight if each.position_trusted is False) < 24
    detector = JumpDetector()
    assert 13 <= next(time_s for time_s, each in flight if detector.has_jumped(each)) < 14.5


@pytest.mark.parametrize("name", ["odom_offboard", "flight"])
def test_a_healthy_flight_raises_no_alarm(samples, name):
    offboard = [each for _, each in telemetry_of(samples, name) if each.armed and each.mode is Mode.OFFBOARD]
    assert {each.position_trusted for each in offboard} == {True}
    assert len({each.estimator_resets for each in offboard}) == 1


def test_a_recording_played_through_mavsdk_and_what_goes_back(samples):
    port, texts, seen = free_port(socket.SOCK_DGRAM), [], []
    link = VehicleLink(texts.append)

    async def play(px4):
        running = asyncio.create_task(link.run(lambda: [f"udpin://{LOOPBACK}:{port}"], lambda _: asyncio.sleep(0)))
        await asyncio.sleep(0.3)
        for _, message in recording(samples, "odom_offboard"):
            px4.sendto(message.get_msgbuf(), (LOOPBACK, port))
            await asyncio.sleep(0.003)
            seen.append(link.reports.telemetry(time.monotonic()))
        link.send_setpoint(Setpoint(pose=Pose(1, 2, -3, 0.5), velocity_m_s=(4, 5, 6), acceleration_m_s2=(7, 8, 9)))
        link.send_request(Request.LAND)
        await asyncio.sleep(1.2)  # Long enough for MAVSDK to repeat either, if it would.
        running.cancel()

    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as px4:
        asyncio.run(play(px4))
        px4.setblocking(False)
        sent, parser = [], mavutil.mavlink.MAVLink(None)
        with pytest.raises(BlockingIOError):
            while True:
                sent += parser.parse_buffer(px4.recv(2048))

    modes = [mode for mode, _ in groupby(each.mode for each in seen if each)]
    assert modes[-3:] == [Mode.OFFBOARD, Mode.LAND, Mode.OFFBOARD]
    assert min(each.pose.down_m for each in seen if each) == pytest.approx(-3, abs=0.5)
    assert (seen[-1].armed, seen[-1].is_px4) == (False, True)
    assert min(each.battery_share for each in seen if each and each.battery_share) == 0.51
    assert "Switching to Hold is currently not available" in [text.text for text in texts if text.is_warning]

    (setpoint,) = [each for each in sent if each.get_type() == "SET_POSITION_TARGET_LOCAL_NED"]
    assert (setpoint.coordinate_frame, setpoint.type_mask) == (1, 2048)
    assert (setpoint.x, setpoint.z, setpoint.yaw, setpoint.vy, setpoint.afz) == (1, -3, 0.5, 5, 9)
    (land,) = [each for each in sent if each.get_type() == "COMMAND_LONG" and each.command == 21]
    assert all(map(math.isnan, (land.param4, land.param5, land.param6, land.param7)))


def test_past_poses_are_found_despite_jitter_and_the_yaw_wrap():
    history = PoseHistory()
    for tenth, lag_s in enumerate([0.09, 0.0, 0.2, 0.05]):
        history.add_position(5 + tenth / 10, 100 + tenth / 10 + lag_s, (tenth, 0, 0))
        history.add_attitude(5 + tenth / 10, ([3.0, 3.1, -3.1, -3.0][tenth], 0, 0))
    pose = history.at(100.15)
    assert (pose.north_m, abs(pose.yaw_rad)) == pytest.approx((1.5, math.pi))
    assert history.at(99.0) is None
    assert history.at(101.0) is None
