"""Encodes a split once, and draws training clips from it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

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

Cache = np.memmap[Any, np.dtype[np.float16]]

_ENCODING_BATCH = 16


def open_images(paths: Sequence[Path]) -> list[Image.Image]:
    try:
        return [Image.open(path).convert("RGB") for path in paths]
    except OSError as error:
        raise InputError(f"A picture of the data set cannot be read: {error}") from error


def open_cache(file: Path, count: int, width: int) -> Cache:
    return np.lib.format.open_memmap(file, "r+" if file.exists() else "w+", np.float16, (count, PATCHES, width))


def encode_into(cache: Cache, features: Callable[[slice], Tensor], title: str, progress: Progress) -> None:
    """Fills the cache, going on from where it was left."""
    for first in range(0, len(cache), _ENCODING_BATCH):
        rows = slice(first, min(first + _ENCODING_BATCH, len(cache)))
        if not cache[rows, -1].any(-1).all():
            cache[rows] = features(rows).cpu().numpy()
        progress(title, rows.stop, len(cache))
    cache.flush()


def mirrored(features: Tensor) -> Tensor:
    """... x patches x features, flipped left to right."""
    return features.unflatten(-2, (GRID, GRID)).flip(-2).flatten(-3, -2)


class Clips:
    """The features stay in a memory-mapped file, so a data set may be larger than memory."""

    def __init__(self, trajectories: Sequence[Trajectory], recipe: Recipe, cache: Path) -> None:
        self._recipe, self._cache = recipe, cache
        self._images = [image for trajectory in trajectories for image in trajectory.images]
        self.poses = np.concatenate([trajectory.poses for trajectory in trajectories])
        self.lengths = np.array([len(trajectory.poses) for trajectory in trajectories])
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.features = open_cache(cache, len(self._images), recipe.model.feature_width)

    def encode(self, encoder: Encoder, progress: Progress) -> None:
        title = f"Encoding {self._cache.stem}"
        encode_into(self.features, lambda rows: encoder(open_images(self._images[rows])), title, progress)

    def draw(self, rng: np.random.Generator, batch: int, future_frames: int) -> tuple[Tensor, Tensor]:
        """Features of the context and future frames, and the moves that lead to the future ones."""
        config = self._recipe.model
        chosen = rng.integers(len(self.lengths), size=batch)
        last = self.lengths[chosen, None] - 1
        # One stride in ten is zero, which teaches that staying changes nothing.
        strides = rng.integers(1, self._recipe.max_stride + 1, (batch, config.context_frames + future_frames))
        strides *= rng.random(strides.shape) > 0.1
        offsets = strides.cumsum(1)
        offsets -= offsets[:, config.context_frames - 1, None]
        decision = rng.integers(np.maximum(last - offsets[:, -1:], 0) + 1)
        frames = self.starts[chosen, None] + np.clip(decision + offsets, 0, last)

        features = torch.from_numpy(self.features[frames]).float()
        moves = torch.from_numpy(moves_between(self.poses[frames[:, config.context_frames - 1 :]], config)).float()
        if self._recipe.mirror:
            features[::2] = mirrored(features[::2])
            moves[::2, :, 1::2] *= -1
        return features, moves
