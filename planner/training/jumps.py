"""Draws single long moves, each toward a goal picture, with wrong moves to tell them from."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from planner.errors import InputError
from planner.interface import Array, Lens
from planner.model.actions import moves_between
from planner.model.config import GRID, PATCHES
from planner.model.encoder import Encoder
from planner.model.views import View, square_view
from planner.training.clips import Clips, Progress, encode_into, mirrored, open_cache, open_images
from planner.training.recipe import Recipe
from planner.training.trajectories import Retake, Trajectory

_RETAKE_GOALS, _FRAME_GOALS = 3, 2
_MAX_BEARING_RAD = math.radians(60)
_NEAR_M = 6.0


class Jumps(NamedTuple):
    context: Tensor
    """batch x 1 x patches x features"""
    goals: Tensor
    """batch x goals x patches x features"""
    seen: Tensor
    """batch x goals x patches; all zero for a goal that no jump from this context should reach."""
    moves: Tensor
    """batch x moves x 4: first the true move to each goal, then the decoys."""


class JumpSource:
    def __init__(self, trajectories: Sequence[Trajectory], clips: Clips, recipe: Recipe, cache: Path) -> None:
        self._clips, self._recipe, self._cache = clips, recipe, cache
        self._retakes = [retake for trajectory in trajectories for retake in trajectory.retakes]
        self._counts = np.array([len(trajectory.retakes) for trajectory in trajectories])
        if not self._counts.all():
            raise InputError("This recipe needs retakes of every trajectory. Run `dataset` on the folder to add them.")
        self._firsts = np.cumsum(self._counts) - self._counts
        self._poses = np.array([retake.pose for retake in self._retakes])
        # The last column says which patches the photo covers.
        self._features = open_cache(cache, len(self._retakes), recipe.model.feature_width + 1)

    def encode(self, encoder: Encoder, progress: Progress) -> None:
        def features(rows: slice) -> Tensor:
            views = [self._view(retake) for retake in self._retakes[rows]]
            seen = torch.from_numpy(np.stack([view.seen for view in views]))
            return torch.cat([encoder([view.image for view in views]).cpu(), seen[..., None]], -1)

        encode_into(self._features, features, f"Encoding {self._cache.stem}", progress)

    def draw(self, rng: np.random.Generator, batch: int, decoys: int) -> Jumps:
        clips = self._clips
        # In pairs of neighbours, which usually share a site: its other streets are the hardest to rule out.
        chosen = (rng.integers(len(self._counts), size=batch).repeat(2)[:batch] + np.arange(batch) % 2) % len(
            self._counts
        )
        lengths, starts = clips.lengths[chosen, None], clips.starts[chosen, None]
        first = (lengths * rng.random((batch, 1)) ** 1.5).astype(int)
        later = starts + rng.integers(first, lengths, (batch, _FRAME_GOALS))
        retaken = self._firsts[chosen, None] + np.arange(_RETAKE_GOALS) % self._counts[chosen, None]

        ends = np.concatenate([self._poses[retaken], clips.poses[later]], 1)
        paths = np.stack(np.broadcast_arrays(clips.poses[starts + first], ends), 2)
        true = moves_between(paths, self._recipe.model)[:, :, 0]
        retakes = self._features[retaken]
        goals = np.concatenate([retakes[..., :-1], clips.features[later]], 1)
        seen = np.concatenate([retakes[..., -1] > 0, _letterbox(rng, (batch, _FRAME_GOALS))], 1)
        seen &= self._is_reachable(true)[..., None]
        context = clips.features[starts + first] * _letterbox(rng, (batch, 1))[..., None]
        arrays = context, goals, seen[..., None], np.concatenate([true, _decoys(true, decoys, rng)], 1)
        context_, goals_, seen_, moves = (torch.from_numpy(array).float() for array in arrays)
        if self._recipe.mirror:
            flipped = torch.arange(batch) // 2 % 2 == 0
            for features in (context_, goals_, seen_):
                features[flipped] = mirrored(features[flipped])
            moves[flipped, :, 1::2] *= -1
        return Jumps(context_, goals_, seen_[..., 0], moves)

    def _is_reachable(self, moves: Array) -> NDArray[np.bool_]:
        length = np.linalg.norm(moves[..., :3], axis=-1)
        is_ahead = np.abs(np.arctan2(moves[..., 1], moves[..., 0])) < _MAX_BEARING_RAD
        return (is_ahead | (length < _NEAR_M)) & (length < self._recipe.model.reach_m) & (np.abs(moves[..., 3]) < 1.2)

    def _view(self, retake: Retake) -> View:
        view = Lens(math.radians(self._recipe.model.view_fov_deg or 90))
        return square_view(np.asarray(open_images([retake.image])[0]), Lens(retake.horizontal_fov_rad), view)


def _letterbox(rng: np.random.Generator, shape: tuple[int, int]) -> NDArray[np.bool_]:
    """The patches of a square view that a flight camera covers, pitched a little."""
    rows, columns = np.divmod(np.arange(PATCHES), GRID)
    top, bottom, side = (rng.choice(each, (*shape, 1)) for each in ([0, 1, 2, 2, 3], [0, 1, 2, 2, 3], [0] * 6 + [1, 2]))
    is_wide = rng.random((*shape, 1)) < 0.65
    return is_wide | (rows >= top) & (rows < GRID - bottom) & (columns >= side) & (columns < GRID - side)


def _decoys(true: Array, count: int, rng: np.random.Generator) -> Array:
    """Most keep the true heading: a wrong turn is easy to see, and a wrong place is what matters."""
    forward, right, down, turn = np.moveaxis(true[:, rng.integers(true.shape[1], size=count)], -1, 0)
    bearing, length, climb, swing, keeps = rng.standard_normal((5, *forward.shape))
    bearing = np.arctan2(right, forward + 3) + 0.3 * bearing
    length = (np.hypot(forward, right) + 4) * np.exp(0.4 * length)
    turn = turn + 0.25 * swing * (keeps > 0.4)
    return np.stack([length * np.cos(bearing), length * np.sin(bearing), down + 5 * climb, turn], -1)
