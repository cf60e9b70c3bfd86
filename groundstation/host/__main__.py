import os
import time
from collections.abc import Iterator

from groundstation.link.processes import yield_to_flight
from groundstation.link.worker import serve_core
from groundstation.messages import Briefing, Message, PlannerReady, PlanReply, PlanRequest
from groundstation.mission.photos import from_jpeg
from groundstation.models.library import default_model
from planner.interface import Observation
from planner.model.devices import best_device, limit_threads
from planner.model.files import load_model
from planner.navigation.profiles import make_navigator


def planning(briefing: Briefing, requests: Iterator[Message]) -> Iterator[Message]:
    mission, goal = briefing.mission, from_jpeg(briefing.goals[0].jpeg)
    model, lens = load_model(mission.planner.model or default_model()).to(best_device()), mission.camera.lens
    attempt, navigator = 1, make_navigator(mission.planner.profile, model, goal, lens)
    yield PlannerReady(model_sha256=model.sha256, trained_in_simulator=model.config.training_source == "simulator")
    for request in requests:
        assert isinstance(request, PlanRequest)
        started_s = time.monotonic()
        if request.attempt != attempt:
            attempt, navigator = request.attempt, make_navigator(mission.planner.profile, model, goal, lens)
        plan = navigator.step(Observation(from_jpeg(request.jpeg), lens, request.odometry))
        yield PlanReply(captured_s=request.captured_s, plan=plan, planning_s=time.monotonic() - started_s)


# Flight control and video come first: leave them a core, and yield to them on the others.
limit_threads((os.cpu_count() or 1) - 1)
yield_to_flight()
serve_core(planning)
