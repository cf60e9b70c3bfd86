"""Times one stream through the video process, the core and the window, and through OpenCV at the same moment."""

import secrets
import socket
import subprocess
import tempfile
import threading
from bisect import bisect_left
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from groundstation.core.settings import CoreOptions, CoreSettings
from groundstation.experiments.drills.rig import PLANNER
from groundstation.experiments.latency.sender import LOOP, RATE_HZ, Sender
from groundstation.link.client import Address
from groundstation.link.processes import LOOPBACK, free_port, spawn, stop
from groundstation.messages import Briefing, GoalPicture
from groundstation.mission.photos import to_jpeg
from groundstation.mission.schema import Camera, Goal, Mission, Vehicle
from planner.errors import InputError

TARGET_S = 0.1
_START_S, _SETTLE_S, _DRAIN_S = 60, 3, 1
Sightings = list[tuple[int, float]]
"""Stamps, each with when it was seen."""


class Description(BaseModel):
    file: Path


@dataclass(frozen=True)
class Latency:
    """In seconds. `value` and `baseline` are 95th percentiles."""

    name: str
    value: float
    baseline: float
    target: float
    median: float
    baseline_median: float
    worst: float
    count: int
    painted_share: float


def delays_s(sent_s: list[float], sightings: Sightings, frames: range) -> tuple[list[float], float]:
    """For each frame, the wait until it or a newer one was seen, so that skipping hides nothing; and the share seen."""
    seen, seen_s = [-1], [0.0]
    for stamp, at_s in sightings:
        newest = bisect_left(sent_s, at_s) - 1
        if (index := newest - (newest - stamp) % LOOP) > seen[-1]:
            seen.append(index)
            seen_s.append(at_s)
    if seen[-1] < frames[-1]:
        raise InputError("The video stopped before the timing ended. Keep the window in view, and try again.")
    waits_s = [seen_s[bisect_left(seen, index)] - sent_s[index] for index in frames]
    return waits_s, len(set(seen).intersection(frames)) / len(frames)


def time_video(seconds: int, report: Callable[[str, int, int], None]) -> Latency:
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        their_port, our_port = free_port(socket.SOCK_DGRAM), free_port(socket.SOCK_DGRAM)
        sender = cleanup.enter_context(closing(Sender([their_port, our_port], partial(report, "Encoding"))))
        (file := folder / "camera.sdp").write_text(
            f"v=0\nc=IN IP4 {LOOPBACK}\nm=video {their_port} RTP/AVP 96\na=rtpmap:96 H264/90000\n"
        )
        address = _start_core(our_port, folder, cleanup)
        painted = _sightings(spawn("groundstation.ui.stopwatch", address), cleanup)
        read = _sightings(spawn("groundstation.experiments.latency.baseline", Description(file=file)), cleanup)
        while not (painted and read):
            if len(sender.sent_s) > _START_S * RATE_HZ:
                raise InputError(f"No video reached {'OpenCV' if painted else 'the window'} in {_START_S} s.")
            sender.send_next()
        first = len(sender.sent_s) + _SETTLE_S * RATE_HZ  # OpenCV first works off what it held while it probed.
        frames = range(first, first + seconds * RATE_HZ)
        while len(sender.sent_s) < (last := frames.stop + _DRAIN_S * RATE_HZ):
            sender.send_next()
            report("Sending", len(sender.sent_s), last)
    (ours_s, share), (theirs_s, _) = (delays_s(sender.sent_s, each, frames) for each in (painted, read))
    value, median, worst = np.percentile(ours_s, [95, 50, 100]).tolist()
    baseline, baseline_median = np.percentile(theirs_s, [95, 50]).tolist()
    return Latency("latency", value, baseline, TARGET_S, median, baseline_median, worst, len(frames), share)


def _start_core(video_port: int, folder: Path, cleanup: ExitStack) -> Address:
    """With no aircraft: it listens on a private port, for a simulator that does not exist."""
    mission = Mission(
        name="Video timing",
        goals=(Goal(photo=Path("unused")),),
        vehicle=Vehicle(url=f"udpin://{LOOPBACK}:{free_port(socket.SOCK_DGRAM)}", simulated=True),
        camera=Camera(url=f"rtp://{LOOPBACK}:{video_port}", distortion=(-0.05, 0.0)),
    )
    goal = GoalPicture(jpeg=to_jpeg(np.zeros((360, 640, 3), np.uint8)))
    settings = CoreSettings(
        briefing=Briefing(mission=mission, goals=(goal,), log=str(folder / "flight.mcap"), version=""),
        pilot=Address(port=free_port(socket.SOCK_STREAM), secret=secrets.token_urlsafe()),
        simulator_id=secrets.randbits(48),
        options=CoreOptions(planner_module=PLANNER),
    )
    cleanup.enter_context(core := spawn("groundstation.core", settings))
    cleanup.callback(core.terminate)
    return settings.pilot


def _sightings(process: subprocess.Popen[bytes], cleanup: ExitStack) -> Sightings:
    """The list grows as the process prints."""
    sightings: Sightings = []

    def collect() -> None:
        for stamp, at_s in map(bytes.split, process.stdout or ()):
            sightings.append((int(stamp), float(at_s)))

    (thread := threading.Thread(target=collect, daemon=True)).start()
    cleanup.callback(stop, process)
    cleanup.callback(thread.join)
    cleanup.callback(process.kill)
    return sightings
