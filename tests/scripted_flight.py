"""A made-up flight whose every figure is known, written by the recorder's own writer."""

import json
import math
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import numpy as np

from groundstation import messages as m
from groundstation.logs.writer import LogWriter
from groundstation.mission.photos import to_jpeg
from groundstation.mission.schema import Fence, Goal, Mission, Zone
from planner.interface import Arrival, Plan, Pose, Verdict, Waypoint

BEGAN_NS, CLOCK_S = 1_800_000_000 * 10**9, 5000.0
RATE_HZ, GROUP = 10, 10
ARMED_S, ABORT_S, DISARMED_S, LENGTH_S = 3.0, 20.0, 28.0, 30.0
HOME_DEG = (47.3977419, 8.5455941)
PHOTO = to_jpeg(np.full((48, 64, 3), 90, np.uint8))


def briefing(name="Bridge", **more):
    fence = Fence(keep_out=(Zone(centre_deg=HOME_DEG, radius_m=1),))
    mission = Mission(name=name, goals=(Goal(photo=Path("/sites/Zurich/goal.jpg"), name=name),), fence=fence, **more)
    return m.Briefing(mission=mission, goals=(m.GoalPicture(jpeg=PHOTO),), log="/sites/Zurich/a.mcap", version="0")


def telemetry(time_s, pose, velocity=(0, 0, 0), armed=True, resets=0, place=None):
    return m.Telemetry(
        received_s=CLOCK_S + time_s, pose=pose, velocity_m_s=velocity, armed=armed, mode=m.Mode.OFFBOARD, is_px4=True,
        autopilot_id=1, position_trusted=True, estimator_resets=resets, battery_share=0.9, latitude_longitude_deg=place,
    )  # fmt: skip


def status(phase, reason="", outcome=None, flown_m=0.0):
    return m.Status(
        phase=phase, reason=reason, outcome=outcome, checks=(), actions=(), takeoff=Pose(0, 0, 0), path=(),
        flown_m=flown_m,
    )  # fmt: skip


def grey_of(frame_number):
    return 20 + 5 * (frame_number % (4 * GROUP))


@cache
def video(codec="h264"):
    """Each frame's grey tells its number."""
    encoder = av.CodecContext.create({"h264": "libx264", "hevc": "libx265"}[codec], "w")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.time_base = 64, 64, "yuv420p", Fraction(1, RATE_HZ)
    fixed = f"keyint={GROUP}:min-keyint={GROUP}:scenecut=0:open-gop=0:repeat-headers=1:qp=4"
    encoder.options = {"tune": "zerolatency", "x264-params": fixed, "x265-params": f"{fixed}:log-level=none"}
    packets = []
    for number in range(4 * GROUP):
        frame = av.VideoFrame.from_ndarray(np.full((64, 64, 3), grey_of(number), np.uint8), "rgb24")
        frame.pts = number
        packets += encoder.encode(frame)
    return [m.VideoPacket(data=bytes(each), codec=codec, key_frame=each.is_keyframe) for each in packets]


def script(name="Bridge", words="Following the world model", gps=True, codec="h264"):
    """North at 2 m/s from 5 s. A supervisor aborts at 20 s, and it brakes at 1 m/s² in 2 m."""
    yield 0.0, briefing(name)
    yield 0.0, m.Boundary(rings=(((-50, -50), (-50, 50), (40, 50), (40, -50), (-50, -50)),))
    for tick in range(int(LENGTH_S * RATE_HZ)):
        time_s = tick / RATE_HZ
        braked_s = min(max(time_s - ABORT_S, 0), 2)
        north_m = 2 * min(max(time_s - 5, 0), 15) + 2 * braked_s - braked_s**2 / 2
        pose, velocity = (
            Pose(north_m, 0, -10 * (4 <= time_s < 27)),
            ((2 - braked_s) * min(max(time_s - 4.5, 0), 1), 0, 0),
        )
        armed, has_aborted = ARMED_S <= time_s < DISARMED_S, time_s >= ABORT_S
        place = (HOME_DEG[0] + north_m / 111_180, HOME_DEG[1]) if gps else None
        yield time_s, video(codec)[tick % (4 * GROUP)]
        if time_s == ABORT_S:
            yield time_s, m.Command(action=m.Action.ABORT, by=name)
        if armed:
            yield time_s + 0.004, m.Setpoint(pose=pose, velocity_m_s=velocity, acceleration_m_s2=(0, 0, 0))
        yield time_s + 0.005, telemetry(time_s + 0.005, pose, velocity, armed, place=place)
        phase = m.Phase.ON_GROUND if not armed else m.Phase.HOLDING if has_aborted else m.Phase.NAVIGATING
        reason = f"{name} pressed Abort" if has_aborted else words
        yield time_s + 0.006, status(phase, reason, m.Outcome.ABORTED if has_aborted else None, north_m * armed)
        if time_s == ABORT_S:
            yield time_s + 0.007, m.Reply(action=m.Action.ABORT, supervisor=name, refusal=None)
            yield time_s + 0.008, m.AutopilotText(text=f"{words} at {HOME_DEG[0]}", is_warning=True)
        fields = {"time_boot_ms": 100 * tick, "x": north_m, "y": 0, "z": pose.down_m, "vx": None, "vy": 0, "vz": 0}
        yield time_s + 0.01, m.Mavlink("LOCAL_POSITION_NED", 1, 1, False, json.dumps(fields))
        if place:
            fields = dict.fromkeys(("time_boot_ms", "alt", "relative_alt", "vx", "vy", "vz", "hdg"), 0)
            fields |= {"lat": round(place[0] * 1e7), "lon": round(place[1] * 1e7)}
            yield time_s + 0.01, m.Mavlink("GLOBAL_POSITION_INT", 1, 1, False, json.dumps(fields))
        if phase is m.Phase.NAVIGATING and tick % RATE_HZ == 0:
            captured_s, plan = CLOCK_S + time_s - 0.2, Plan(Verdict.FLYING, words, (Waypoint(4, 0, 0, 0),))
            yield time_s + 0.02, m.PlanRequest(attempt=7, captured_s=captured_s, odometry=pose, jpeg=PHOTO)
            yield time_s + 0.05, m.PlanReply(captured_s=captured_s, plan=plan, planning_s=0.03, odometry=pose)


def round_of_goals(names=("Bridge", "Mill", "Tower")):
    """The same track. The first goal is reached at 10 s, and at 20 s the second is "probably here"."""
    for time_s, message in script():
        if isinstance(message, m.Briefing):
            mission = Mission(name="Round", goals=[Goal(photo=Path("goal.jpg"), name=name) for name in names])
            message = message.model_copy(update={"mission": mission, "goals": message.goals * len(names)})
        elif isinstance(message, m.Status):
            changes = {"goal": int(time_s >= 11)}
            if 10 <= time_s < 11:
                changes |= {"phase": m.Phase.AT_GOAL, "reason": "The views match"}
            elif message.outcome:
                changes |= {"outcome": m.Outcome.PROBABLY_HERE, "reason": "Too little matches to be sure"}
            message = message.model_copy(update=changes)
        elif isinstance(message, m.Command | m.Reply | m.AutopilotText):
            continue
        yield time_s, message
        if time_s == 10.5:
            yield time_s, m.GoalReached(goal=0, pose=Pose(11, 0, -10), reason="", arrival=Arrival(0.8), jpeg=PHOTO)


def circling(radius_m):
    yield 0.0, briefing()
    yield 0.0, status(m.Phase.NAVIGATING)
    for tick in range(60 * RATE_HZ):
        angle_rad = 2 * tick / RATE_HZ / radius_m
        pose = Pose(radius_m * math.sin(angle_rad), radius_m * math.cos(angle_rad), -10)
        yield tick / RATE_HZ, telemetry(tick / RATE_HZ, pose)


def write(path, timed, began_ns=BEGAN_NS):
    with path.open("wb") as file:
        writer = LogWriter(file)
        for time_s, message in timed:
            writer.add(began_ns + round(time_s * 1e9), message)
        writer.finish()
    return path
