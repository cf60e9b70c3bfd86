"""Encodes a split once, and draws training clips from it."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from planner.errors import InputError
from planner.model.actions import moves_between
from planner.model.config import GRID, PATCHES
from planner.model.encoder import Encoder
from planner.training.recipe import Recipe
from planner.training.trajectories import Trajectory

Progress = Callable[[str, int, int], None]
"""Called with the name of the work in hand, the units done, and their total."""

_ENCODING_BATCH = 16


def open_images(paths: Sequence[Path]) -> list[Image.Image]:
    try:
        return [Image.open(path).convert("RGB") for path in paths]
    except OSError as error:
        raise InputError(f"A picture of the data set cannot be read: {error}") from error


class Clips:
    """The features stay in a memory-mapped file, so a data set may be larger than memory."""

    def __init__(self, trajectories: Sequence[Trajectory], recipe: Recipe, cache: Path) -> None:
        self._recipe, self._cache = recipe, cache
        self._images = [image for trajectory in trajectories for image in trajectory.images]
        self._poses = np.concatenate([trajectory.poses for trajectory in trajectories])
        self._lengths = np.array([len(trajectory.poses) for trajectory in trajectories])
        self._starts = np.cumsum(self._lengths) - self._lengths
        shape = (len(self._images), PATCHES, recipe.model.feature_width)
        self._features = np.lib.format.open_memmap(cache, "r+" if cache.exists() else "w+", np.float16, shape)

    def encode(self, encoder: Encoder, progress: Progress) -> None:
        """Fills the cache, going on from where it was left."""
        for first in range(0, len(self._images), _ENCODING_BATCH):
            rows = self._features[first : first + _ENCODING_BATCH]
            if not rows[:, -1].any(-1).all():
                rows[:] = encoder(open_images(self._images[first : first + _ENCODING_BATCH])).cpu().numpy()
            progress(f"Encoding {self._cache.stem}", first + len(rows), len(self._images))
        self._features.flush()

    def draw(self, rng: np.random.Generator, batch: int, future_frames: int) -> tuple[Tensor, Tensor]:
        """Features of the context and future frames, and the moves that lead to the future ones."""
        config = self._recipe.model
        chosen = rng.integers(len(self._lengths), size=batch)
        last = self._lengths[chosen, None] - 1
        # One stride in ten is zero, which teaches that staying changes nothing.
        strides = rng.integers(1, self._recipe.max_stride + 1, (batch, config.context_frames + future_frames))
        strides *= rng.random(strides.shape) > 0.1
        offsets = strides.cumsum(1)
        offsets -= offsets[:, config.context_frames - 1, None]
        decision = rng.integers(np.maximum(last - offsets[:, -1:], 0) + 1)
        frames = self._starts[chosen, None] + np.clip(decision + offsets, 0, last)

        features = torch.from_numpy(self._features[frames])
        moves = torch.from_numpy(moves_between(self._poses[frames[:, config.context_frames - 1 :]], config)).float()
        if self._recipe.mirror:
            features[::2] = features[::2].unflatten(2, (GRID, GRID)).flip(3).flatten(2, 3)
            moves[::2, :, 1::2] *= -1
        return features, moves
