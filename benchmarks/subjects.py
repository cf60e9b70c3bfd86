"""What is timed: a model with random weights, and a flight for a planner to answer."""

import math
import time
from functools import cache
from itertools import cycle
from pathlib import Path

import torch
from torch import nn

from groundstation.host.planning import Planner
from groundstation.messages import Briefing, GoalPicture, PlanRequest
from groundstation.mission.photos import to_jpeg
from groundstation.sim.camera import Camera
from groundstation.sim.episodes import make_episode
from groundstation.sim.missions import episode_mission
from groundstation.sim.town import Split
from planner.interface import Plan, Pose, Verdict
from planner.model.config import ModelConfig
from planner.model.encoder import Encoder
from planner.model.files import Model
from planner.model.tuning import Tuned
from planner.model.vit import Vit, VitConfig
from planner.model.world import WorldModel

RELEASED = ModelConfig(action_mean=(1.0, 0.0, 0.0, 0.0), action_std=(0.3, 0.3, 0.3, 0.3)), VitConfig()
_STREET_M = 20


def random_model(config: ModelConfig, encoder: VitConfig) -> Model:
    torch.manual_seed(0)
    world = WorldModel(config)
    # Training starts these at zero, where no move would change anything.
    for name, weight in world.named_parameters():
        if "modulation" in name:
            nn.init.normal_(weight, std=2 / config.width**0.5)
    return Model(Encoder(config, Vit(encoder)), world.eval().requires_grad_(False))


class Patrol:
    """Flies up and down a simulated street. The photo is of another town, so geometry never relieves the model."""

    def __init__(self, tuned: Tuned, stride_m: int, effort: float | None = None) -> None:
        briefing, street = _street()
        self.planner = Planner(briefing, tuned, effort)
        self._places = cycle([*street[:-1:stride_m], *street[:0:-stride_m]])
        self._attempt, self._is_looking = 1, True
        self.looking_s = 0.0
        """The longest step so far while looking around, when the search starts cold."""

    def step(self) -> tuple[Plan, float]:
        """From a frame as the core sends it, to the plan as the core gets it."""
        pose, jpeg = next(self._places)
        started_s = time.perf_counter()
        reply = self.planner.reply(PlanRequest(attempt=self._attempt, captured_s=0, odometry=pose, jpeg=jpeg))
        reply.model_dump_json()
        self._attempt += reply.plan.verdict is not Verdict.FLYING
        return reply.plan, time.perf_counter() - started_s

    def replan(self) -> tuple[int, float]:
        """The candidates and the time of the next step that is under way and runs the world model."""
        while True:
            plan, step_s = self.step()
            was_looking, self._is_looking = self._is_looking, not plan.path or plan.reason == "Looking around"
            if was_looking:
                self.looking_s = max(self.looking_s, step_s)
            elif plan.insight and plan.insight.candidates:
                return len(plan.insight.candidates), step_s


@cache
def _street() -> tuple[Briefing, list[tuple[Pose, bytes]]]:
    episode, photo = make_episode(Split.VALIDATION, 0), make_episode(Split.VALIDATION, 1).photograph_goal()
    start, way = episode.start, episode.goal.position - episode.start.position
    poses = [
        Pose.at(start.position + metres * way / math.hypot(*way), start.yaw_rad) for metres in range(_STREET_M + 1)
    ]
    with Camera(episode.town) as camera:
        street = [(pose, to_jpeg(camera.capture(pose), quality=85)) for pose in poses]
    goal = GoalPicture(jpeg=to_jpeg(photo.pixels), horizontal_fov_rad=photo.horizontal_fov_rad)
    return Briefing(mission=episode_mission(episode, Path()), goals=(goal,), log="", version=""), street
