"""A process that takes the planner host's place and speaks its protocol, so that no drill depends on a model."""

import math
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from groundstation.experiments.drills.script import LATE_S, LEG_M, Script
from groundstation.link.processes import yield_to_flight
from groundstation.link.worker import serve_core
from groundstation.messages import Briefing, Message, PlannerReady, PlanReply, PlanRequest
from groundstation.mission.photos import from_jpeg
from planner.interface import Pixels, Plan, Pose, Verdict, Waypoint

_TURN_BACK_M = 5.0


def scripted_planning(briefing: Briefing, requests: Iterator[Message]) -> Iterator[Message]:
    log = Path(briefing.log)
    if Script.BUSY.is_given(log):
        _load_every_core(from_jpeg(briefing.goals[0].jpeg))
    yield PlannerReady(model_sha256="", trained_in_simulator=True)
    ends: list[Pose] = []
    for request in requests:
        assert isinstance(request, PlanRequest)
        started_s, here = time.monotonic(), request.odometry.level()
        ends = ends or [here.moved_by(Waypoint(LEG_M, 0, 0, 0)), here]
        if here.distance_to(ends[0]) < _TURN_BACK_M:
            ends.reverse()
        waypoint = here.waypoint_to(ends[0])
        if Script.LATE.is_given(log):
            time.sleep(LATE_S)
        elif Script.NAN.is_given(log):
            waypoint = Waypoint(math.nan, 0, 0, 0)
        elif Script.WILD.is_given(log):
            waypoint = Waypoint(900, -400, 60, 0)
        plan = Plan(Verdict.FLYING, "Flying the drill's straight line", (waypoint,))
        yield PlanReply(captured_s=request.captured_s, plan=plan, planning_s=time.monotonic() - started_s)


def _load_every_core(picture: Pixels) -> None:
    from planner.model.devices import limit_threads
    from planner.model.files import load_model
    from resources import DEMO_MODEL

    def encode_for_ever() -> None:
        while True:
            encoder([Image.fromarray(picture)] * 4)

    encoder = load_model(DEMO_MODEL).encoder
    limit_threads(1)
    for _ in range(os.cpu_count() or 1):
        threading.Thread(target=encode_for_ever, daemon=True).start()


yield_to_flight()
serve_core(scripted_planning)
