"""Asks the world model how moves would end, for one goal photo."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from planner.choices import Scorer
from planner.interface import Array, GoalPhoto, Insight, Lens, Observation, Pixels
from planner.model.actions import moves_between
from planner.model.files import Model
from planner.model.views import square_view
from planner.model.world import similarities
from planner.navigation.locator import likely_lens


class Imagination:
    def __init__(self, model: Model, goal: GoalPhoto, scorer: Scorer) -> None:
        self.config = model.config
        self._model, self.scorer, self._photo = model, scorer, goal
        self._view: Lens | None = None

    @torch.inference_mode()
    def encode(self, observation: Observation, level: bool = True) -> Tensor:
        """With `level`, as a level camera would have seen it: the model knows nothing of pitch and roll."""
        lens, pose = observation.lens, observation.odometry
        if self._view is None:
            self._view = self._square_lens(observation)
            self._goal, self._seen = self._features(self._photo.pixels, likely_lens(self._photo), None)
        rotation = pose.level().world_from_camera.T @ lens.world_from_camera(pose) if level else None
        features, seen = self._features(observation.frame, lens, rotation)
        return features * seen[:, None] if self.config.view_fov_deg else features

    def likeness(self, view: Tensor) -> float:
        return similarities(view[None], self._goal[None], self._seen[None]).item()

    @torch.inference_mode()
    def observe(self, views: Sequence[Tensor]) -> Tensor:
        """The context that ends with the last of these encoded views."""
        count = self.config.context_frames
        return self._model.world.compressor(torch.stack(([views[0]] * count + list(views))[-count:]))[None]

    @torch.inference_mode()
    def costs(self, context: Tensor, paths: Array) -> Array:
        """The cost of each path (paths x poses x 4)."""
        costs = self._model.world.costs(context, self._moves(paths), self._goal, self.scorer, self._seen)
        return np.asarray(costs.cpu(), float)

    @torch.inference_mode()
    def explain(self, context: Tensor, path: Array) -> Insight:
        world = self._model.world
        hidden = world.fuser.hidden(world.rollout(context, self._moves(path[None]))[:, -1])
        whole, left = world.errors(hidden, context, self._goal, self._seen)
        explained, unexplained = (
            tuple(round(value, 3) if seen else None for value, seen in zip(*each, strict=True))
            for each in ((errors[0].tolist(), self._seen.tolist()) for errors in ((whole - left).clamp(min=0), left))
        )
        assert self._view
        height, width = self._photo.pixels.shape[:2]
        share = self._view.matrix(1, 1)[0, 0] / likely_lens(self._photo).matrix(1, 1)[0, 0]
        return Insight(explained=explained, unexplained=unexplained, photo_share=(share, share * height / width))

    def _square_lens(self, observation: Observation) -> Lens:
        """The model's own, or else that of the camera's central square, as the authors deploy it."""
        if self.config.view_fov_deg:
            return Lens(math.radians(self.config.view_fov_deg))
        height, width = observation.frame.shape[:2]
        return Lens(2 * math.atan(min(height, width) / 2 / observation.lens.matrix(width, height)[0, 0]))

    def _features(self, pixels: Pixels, lens: Lens, level_from_camera: Array | None) -> tuple[Tensor, Tensor]:
        assert self._view
        image, seen = square_view(pixels, lens, self._view, level_from_camera)
        features = self._model.encoder([image])[0]
        return features, torch.from_numpy(seen).to(features)

    def _moves(self, paths: Array) -> Tensor:
        return torch.from_numpy(moves_between(paths, self.config)).float().to(self._model.device)
