"""Writes the log of a long made-up flight, with the recorder's own writer and a real flight's rates and sizes."""

import json
import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image

from groundstation import messages as m
from groundstation.logs.encoding import Logged
from groundstation.logs.writer import LogWriter
from groundstation.mission.photos import to_jpeg
from groundstation.mission.schema import Goal, Mission
from planner.interface import Pixels, Plan, Pose, Verdict, Waypoint

RATE_HZ, SIZE, BITS_PER_S = 30, (1280, 720), 3_000_000
_LOOP_S, _RADIUS_M, _SPEED_M_S = 3, 40.0, 2.0
_MAVLINK_EACH_TICK = ("LOCAL_POSITION_NED", "ATTITUDE", "ODOMETRY", "CURRENT_MODE", "SET_POSITION_TARGET_LOCAL_NED")
_BEGAN_NS = 1_800_000_000 * 10**9


def write_long_flight(path: Path, length_s: int, thin: bool, report: Callable[[str, int, int], None]) -> None:
    ground = _ground(thin)
    video, view = _video(ground), to_jpeg(ground[:360, :640] if not thin else ground[:8, :8], quality=70)
    mission = Mission(name="A long flight", goals=(Goal(photo=Path("goal.jpg")),))
    briefing = m.Briefing(mission=mission, goals=(m.GoalPicture(jpeg=to_jpeg(ground)),), log=str(path), version="")
    with path.open("xb") as file:
        writer = LogWriter(file)
        writer.add(_BEGAN_NS, briefing)
        for tick in range(length_s * RATE_HZ):
            for message in (video[tick % len(video)], *_messages(tick, view, thin)):
                writer.add(_BEGAN_NS + tick * 10**9 // RATE_HZ, message)
            if tick % (10 * RATE_HZ) == 0:
                report("Recording", tick // RATE_HZ, length_s)
        writer.finish()


def _messages(tick: int, view: bytes, thin: bool) -> Iterator[Logged]:
    time_s = tick / RATE_HZ
    angle_rad = time_s * _SPEED_M_S / _RADIUS_M
    pose = Pose(_RADIUS_M * math.sin(angle_rad), -_RADIUS_M * math.cos(angle_rad), -10.0, angle_rad % math.tau)
    velocity = (_SPEED_M_S * math.cos(angle_rad), _SPEED_M_S * math.sin(angle_rad), 0.0)
    yield m.Setpoint(pose=pose, velocity_m_s=velocity, acceleration_m_s2=(0, 0, 0))
    yield m.Telemetry(
        received_s=time_s, pose=pose, velocity_m_s=velocity, armed=True, mode=m.Mode.OFFBOARD, is_px4=True,
        autopilot_id=1, position_trusted=True, estimator_resets=0, battery_share=0.8,
    )  # fmt: skip
    if not thin:
        numbers = dict(zip(("x", "y", "z", "vx", "vy", "vz"), (pose.north_m, pose.east_m, -10, *velocity), strict=True))
        fields = json.dumps(numbers | {"time_boot_ms": round(1000 * time_s)})
        yield from (m.Mavlink(name, 1, 1, False, fields) for name in _MAVLINK_EACH_TICK)
    if tick % 6 == 0:
        is_holding = time_s % 120 > 115  # So that there are events.
        yield m.Status(
            phase=m.Phase.HOLDING if is_holding else m.Phase.NAVIGATING, reason="Circling", outcome=None, checks=(),
            actions=(), takeoff=Pose(0, 0, 0), path=(pose,), flown_m=_SPEED_M_S * time_s,
        )  # fmt: skip
    if tick % 15 == 0:
        yield m.PlanRequest(attempt=1, captured_s=time_s, odometry=pose, jpeg=view)
        plan = Plan(Verdict.FLYING, "Circling", (Waypoint(4, 0, 0, 0.1),))
        yield m.PlanReply(captured_s=time_s, plan=plan, planning_s=0.1, odometry=pose)


def _ground(is_blank: bool) -> Pixels:
    """Detail at every scale, wider than the picture."""
    rng, size = np.random.default_rng(0), (SIZE[0] + 400, SIZE[1] + 100)
    layers = [Image.fromarray(rng.integers(256, size=(side, 2 * side, 3), dtype=np.uint8)) for side in (6, 40, 250)]
    return (np.mean([np.asarray(layer.resize(size)) for layer in layers], axis=0) * (not is_blank)).astype(np.uint8)


def _video(ground: Pixels) -> list[m.VideoPacket]:
    """A few seconds of a drifting view, with a key frame each second."""
    encoder = av.CodecContext.create("libx264", "w")
    assert isinstance(encoder, av.VideoCodecContext)
    encoder.width, encoder.height, encoder.pix_fmt = *SIZE, "yuv420p"
    encoder.time_base, encoder.bit_rate, encoder.gop_size = Fraction(1, RATE_HZ), BITS_PER_S, RATE_HZ
    encoder.options, encoder.thread_count = {"preset": "veryfast", "tune": "zerolatency"}, 1
    packets = []
    for number in range(_LOOP_S * RATE_HZ):
        view = Image.fromarray(ground).resize(SIZE, box=(3.3 * number, 0, SIZE[0] + 2.5 * number, SIZE[1] - number / 2))
        frame = av.VideoFrame.from_ndarray(np.asarray(view), "rgb24")
        frame.pts = number
        packets += encoder.encode(frame)
    return [m.VideoPacket(data=bytes(packet), key_frame=packet.is_keyframe) for packet in packets]
