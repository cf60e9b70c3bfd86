import os
from collections.abc import Iterator

import cv2

from groundstation.host.planning import Planner, warmed_up
from groundstation.link.processes import yield_to_flight
from groundstation.link.worker import serve_core
from groundstation.messages import Briefing, Message, PlanRequest
from planner.choices import Profile

# Flight control and video come first: leave them a core, and yield to them on the others.
_THREADS = max(1, (os.cpu_count() or 1) - 1)


def planning(briefing: Briefing, requests: Iterator[Message]) -> Iterator[Message]:
    settings = briefing.mission.planner
    planner = Planner(briefing, None if settings.profile is Profile.GEOMETRY else warmed_up(settings.model, _THREADS))
    yield planner.ready
    for request in requests:
        assert isinstance(request, PlanRequest)
        yield planner.reply(request)


yield_to_flight()
cv2.setNumThreads(_THREADS)
serve_core(planning)
