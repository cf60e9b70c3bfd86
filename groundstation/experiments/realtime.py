"""Flies one episode against the clock: over MAVLink and H.264, through the core, from the ground."""

import asyncio
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from groundstation.experiments.lockstep import Result, judge
from groundstation.link.client import connect
from groundstation.messages import Action, Command, Failure, Outcome, Phase, PlanReply, Status
from groundstation.mission.schema import Mission
from groundstation.session import Session
from groundstation.sim.episodes import Episode
from planner.errors import InputError
from planner.interface import GoalPhoto, Pose, Verdict

_SAMPLE_S = 0.5


def fly_in_real_time(episode: Episode, mission: Mission, photo: GoalPhoto) -> Result:
    with (
        tempfile.TemporaryDirectory() as folder,
        Session(mission, [photo], simulate=True, log=Path(folder, "flight.mcap")) as session,
    ):
        return asyncio.run(_watch(episode, session))


async def _watch(episode: Episode, session: Session) -> Result:
    """The track and the time are counted from the top of the climb, where lockstep begins."""
    track: list[Pose] = []
    replies: list[PlanReply] = []
    ending, has_started, began_s, sampled_s = "", False, 0.0, 0.0
    async with connect(session.address) as core:
        async for message in core:
            match message:
                case Failure(reason=reason):
                    raise InputError(reason)
                case PlanReply():
                    replies.append(message)
                case Status() if not has_started and Action.START in message.actions:
                    has_started = True
                    await core.send(Command(action=Action.START))
                case Status(phase=Phase.AT_GOAL):
                    ending = Verdict.ARRIVED.value
                case Status(outcome=Outcome() as outcome):
                    ending = f"aborted: {message.reason}" if outcome is Outcome.ABORTED else outcome.value
                case Status(phase=Phase.NAVIGATING):
                    began_s = began_s or time.monotonic()
            if (ending or (began_s and time.monotonic() - sampled_s > _SAMPLE_S)) and (truth := session.truth()):
                track.append(truth.pose)
                sampled_s, ending = time.monotonic(), "collision" if truth.crashed else ending
            if ending:
                break
    arrival = replies[-1].plan.arrival if replies else None
    flight_s = sampled_s - (began_s or sampled_s)
    result = judge(
        episode, ending or "aborted", arrival.error_m if arrival else None, track or [episode.start], flight_s
    )
    return replace(result, steps=len(replies), planning_s=sum(reply.planning_s for reply in replies))
