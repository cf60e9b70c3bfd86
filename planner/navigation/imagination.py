"""Asks the world model how moves would end, for one goal photo."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from planner.choices import Scorer
from planner.interface import Array, Pixels
from planner.model.actions import moves_between
from planner.model.encoder import central_square
from planner.model.files import Model


class Imagination:
    def __init__(self, model: Model, goal: Pixels, scorer: Scorer) -> None:
        self.config = model.config
        self._model, self._scorer = model, scorer
        self._goal = self.encode(goal)

    def encode(self, picture: Pixels) -> Tensor:
        return self._model.encoder([central_square(Image.fromarray(picture))])[0]

    def distance_to_goal(self, view: Tensor) -> float:
        return 1 - F.cosine_similarity(view.flatten(), self._goal.flatten(), 0).item()

    @torch.inference_mode()
    def costs(self, views: Sequence[Tensor], paths: Array) -> Array:
        """The cost of each path (paths x poses x 4) that begins at the last of these encoded views."""
        world, count = self._model.world, self.config.context_frames
        context = ([views[0]] * count + list(views))[-count:]
        moves = torch.from_numpy(moves_between(paths, self.config)).float().to(self._model.device)
        costs = world.costs(world.compressor(torch.stack(context))[None], moves, self._goal, self._scorer)
        return np.asarray(costs.cpu(), float)
