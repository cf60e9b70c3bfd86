import os
import time
from collections.abc import Iterator

from groundstation.link.processes import yield_to_flight
from groundstation.link.worker import serve_core
from groundstation.messages import Briefing, Message, PlannerReady, PlanReply, PlanRequest
from groundstation.mission.photos import from_jpeg
from groundstation.models.library import default_model
from planner.choices import Profile
from planner.interface import GoalPhoto, Observation
from planner.model.devices import best_device, limit_threads
from planner.model.files import load_model
from planner.navigation.profiles import make_navigator


def planning(briefing: Briefing, requests: Iterator[Message]) -> Iterator[Message]:
    settings, lens, model = briefing.mission.planner, briefing.mission.camera.lens, None
    if settings.profile is Profile.GEOMETRY:
        yield PlannerReady(model_sha256="", trained_in_simulator=False)
    else:
        model = load_model(settings.model or default_model()).to(best_device())
        yield PlannerReady(model_sha256=model.sha256, trained_in_simulator=model.config.training_source == "simulator")
    attempt = None
    for request in requests:
        assert isinstance(request, PlanRequest)
        started_s = time.monotonic()
        if request.attempt != attempt:
            attempt, picture = request.attempt, briefing.goals[request.goal]
            goal = GoalPhoto(from_jpeg(picture.jpeg), picture.horizontal_fov_rad)
            navigator = make_navigator(settings.profile, model, goal, lens, seed=attempt)
        plan = navigator.step(Observation(from_jpeg(request.jpeg), lens, request.odometry, request.scan, request.room))
        yield PlanReply(captured_s=request.captured_s, plan=plan, planning_s=time.monotonic() - started_s)


# Flight control and video come first: leave them a core, and yield to them on the others.
limit_threads((os.cpu_count() or 1) - 1)
yield_to_flight()
serve_core(planning)
