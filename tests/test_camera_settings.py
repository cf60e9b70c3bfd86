"""Camera addresses as people type them, their passwords, and what a real core does with them."""

import asyncio
import socket
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest
from cameras import PASSWORD, rtsp_server, sending
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader
from pydantic import ValidationError

from groundstation.core.settings import CoreOptions
from groundstation.experiments.drills.rig import PLANNER
from groundstation.experiments.latency.sender import LOOP
from groundstation.experiments.latency.timing import delays_s
from groundstation.flight.conditions import Condition
from groundstation.link.client import connect
from groundstation.link.processes import LOOPBACK, free_port
from groundstation.messages import Briefing, Frame, Status
from groundstation.mission.cameras import local_name
from groundstation.mission.schema import Camera, Goal, Mission, Vehicle
from groundstation.session import Session
from planner.interface import GoalPhoto

GOALS = (Goal(photo=Path("unused")),)


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        (" RTP://0.0.0.0:5600 ", "rtp://0.0.0.0:5600"),
        ("udp265://0.0.0.0:5600", "rtp://0.0.0.0:5600"),
        ("RTSP://Admin:p@ss@10.0.0.2/Main", "rtsp://Admin:p@ss@10.0.0.2/Main"),
        ("USB://HD Pro Webcam", "usb://HD Pro Webcam"),
    ],
)
def test_addresses_as_typed(typed, url):
    assert Camera(url=typed).url == url


def test_a_windows_path_is_read_on_any_system():
    assert local_name(Camera(url="file:///C:/My%20Videos/a.mp4").url) == "C:/My Videos/a.mp4"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"url": "10.0.0.2:554"}, "such as rtp://"),
        ({"url": "concat://a|b"}, "such as rtp://"),
        ({"url": "rtsp://admin:12/34@10.0.0.2/main"}, "%2F"),
        ({"url": "rtsp://10.0.0.2:port/main"}, "host and port"),
        ({"url": "file://flight.mp4"}, "whole path"),
        ({"distortion": (-0.6, 0)}, "fold"),
    ],
)
def test_mistakes_are_named(settings, words):
    with pytest.raises(ValidationError, match=words):
        Camera(**settings)


@given(
    st.sampled_from(
        ["rtsp://me:{}@cam:554/a", "http://cam/?pwd={}", "rtsp://cam/user=me&password={}", "rtp://me:{}@cam"]
    ),
    st.text("/?#@:[]%1a ", max_size=4),
)
def test_a_password_reaches_neither_a_briefing_nor_a_refusal(template, marks):
    try:
        mission = Mission.model_validate({"goals": GOALS, "camera": {"url": template.format(f"4711{marks}4711")}})
        told = Briefing(mission=mission, goals=(), log="", version="").model_dump_json() + repr(mission)
    except ValidationError as error:
        told = str(error)
    assert "4711" not in told


@pytest.fixture
def watch(tmp_path, monkeypatch):
    """Runs a core for a real aircraft that is not there, until the pilot hears what is wanted."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))

    async def listen(session, is_wanted):
        heard = []
        async with asyncio.timeout(60), connect(session.address) as core:
            async for message in core:
                heard.append(message)
                if is_wanted(message):
                    return heard
        raise AssertionError("The core ended")

    def run(url, is_wanted):
        vehicle = Vehicle(url=f"udpin://{LOOPBACK}:{free_port(socket.SOCK_DGRAM)}")
        mission = Mission(goals=GOALS, vehicle=vehicle, camera=Camera(url=url))
        photo, options = GoalPhoto(np.zeros((9, 9, 3), np.uint8)), CoreOptions(planner_module=PLANNER)
        with Session(mission, [photo], False, tmp_path / "flight.mcap", options) as session:
            try:
                return asyncio.run(listen(session, is_wanted)), session.log
            finally:
                session.core.terminate()

    return run


def test_the_camera_gets_the_password_and_the_log_and_the_clients_do_not(tmp_path, watch):
    port, frames = free_port(socket.SOCK_STREAM), iter(range(5, -1, -1))
    with rtsp_server(tmp_path, port), sending(f"rtsp://{LOOPBACK}:{port}/camera", "rtsp", "h264"):
        url = f"rtsp://pilot:{quote(PASSWORD)}@{LOOPBACK}:{port}/camera"
        heard, log = watch(url, lambda message: isinstance(message, Frame) and not next(frames))
    with log.open("rb") as file:
        logged = b"".join(message.data for _, _, message in make_reader(file).iter_messages())
    for text in logged, "".join(message.model_dump_json() for message in heard).encode():
        assert f"rtsp://{LOOPBACK}:{port}".encode() in text and b"pilot:" not in text


def test_a_file_blocks_a_real_aircraft(tmp_path, watch):
    heard, _ = watch((tmp_path / "flight.mp4").as_uri(), lambda message: isinstance(message, Status))
    assert Condition.RECORDED_VIDEO.check in heard[-1].checks and not Condition.RECORDED_VIDEO.check.may_override


def test_the_benchmark_charges_a_skipped_frame_with_the_wait_for_the_next():
    sent_s = [number / 10 for number in range(LOOP + 3)]
    sightings = [(number % LOOP, sent_s[number] + 0.02) for number in (LOOP - 1, LOOP - 1, LOOP + 1)]
    waits_s, share = delays_s(sent_s, sightings, range(LOOP - 1, LOOP + 2))
    assert waits_s == pytest.approx([0.02, 0.12, 0.02]) and share == pytest.approx(2 / 3)
