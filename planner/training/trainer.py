"""Runs a recipe's stages. A run that is stopped goes on, exactly, from its last checkpoint."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from planner.errors import InputError
from planner.model.devices import best_device
from planner.model.encoder import Encoder, Reduction, fetch_backbone
from planner.model.files import Model, save_model
from planner.model.world import WorldModel
from planner.training import losses
from planner.training.clips import Clips, Progress, open_images
from planner.training.jumps import Jumps, JumpSource
from planner.training.muon import Muon
from planner.training.recipe import Recipe, Stage
from planner.training.trajectories import Trajectory, read_split

_LOSSES = {
    "representation": losses.representation_loss,
    "prediction": losses.prediction_loss,
    "uncertainty": losses.uncertainty_loss,
}
_JUMP_LOSSES = {"ranking": losses.ranking_loss, "jump_uncertainty": losses.jump_uncertainty_loss}
_CHECKPOINTS_PER_STAGE = 20
_VALIDATION_BATCHES = 8
_PCA_IMAGES = 512


class _Source(NamedTuple):
    clips: Clips
    jumps: JumpSource | None


def train(recipe: Recipe, data: Path, run: Path, progress: Progress) -> tuple[Path, dict[str, float]]:
    """Returns the model's file and each stage's best validation loss."""
    splits = {name: read_split(data / name) for name in ("train", "val")}
    _claim_folder(run, recipe, splits)
    torch.manual_seed(recipe.seed)
    world = WorldModel(recipe.model)
    model = Model(Encoder(recipe.model, fetch_backbone(recipe.model.encoder)), world).to(best_device())
    if isinstance(model.encoder.reduction, Reduction):
        _fit_reduction(model.encoder, model.encoder.reduction, splits["train"], run / "reduction.pt")
    sources = [_encoded(splits[name], recipe, run / f"{name}.npy", model.encoder, progress) for name in splits]

    validation: dict[str, float] = {}
    for number, stage in enumerate(recipe.stages, 1):
        trainer = _StageTrainer(model, stage, (recipe.seed, number), *sources)
        validation[stage.loss] = trainer.run(run / f"stage{number}.pt", f"Stage {number}: {stage.loss}", progress)
    save_model(model, run / "model.safetensors")
    return run / "model.safetensors", validation


def _encoded(split: list[Trajectory], recipe: Recipe, cache: Path, encoder: Encoder, progress: Progress) -> _Source:
    clips, jumps = Clips(split, recipe, cache), None
    if any(stage.loss in _JUMP_LOSSES for stage in recipe.stages):
        jumps = JumpSource(split, clips, recipe, cache.with_stem(f"{cache.stem}-retakes"))
        jumps.encode(encoder, progress)
    clips.encode(encoder, progress)
    return _Source(clips, jumps)


def _claim_folder(run: Path, recipe: Recipe, splits: dict[str, list[Trajectory]]) -> None:
    """Cached features and checkpoints are valid only for the recipe and data that made them."""
    data = {
        name: [len(split), float(sum(np.abs(each.poses).sum() for each in split))] for name, split in splits.items()
    }
    description = json.dumps({"recipe": recipe.model_dump(), "data": data}, indent=1)
    file = run / "run.json"
    if file.exists() and file.read_text() != description:
        raise InputError(f"{run} holds a run with other settings or data. Choose another folder, or delete it.")
    run.mkdir(parents=True, exist_ok=True)
    file.write_text(description)


def _fit_reduction(encoder: Encoder, reduction: Reduction, trajectories: list[Trajectory], file: Path) -> None:
    if not file.exists():
        images = [image for trajectory in trajectories for image in trajectory.images]
        sample = images[:: max(1, len(images) // _PCA_IMAGES)]
        batches = [encoder.unreduced(open_images(sample[first : first + 16])) for first in range(0, len(sample), 16)]
        reduction.fit(torch.cat(batches))
        _save(reduction.state_dict(), file)
    reduction.load_state_dict(torch.load(file, "cpu", weights_only=True))


def _save(state: dict[str, Any], file: Path) -> None:
    torch.save(state, file.with_suffix(".partial"))
    file.with_suffix(".partial").replace(file)


class _StageTrainer:
    def __init__(
        self, model: Model, stage: Stage, seed: tuple[int, int], training: _Source, validation: _Source
    ) -> None:
        self._world, self._device = model.world, model.device
        self._stage, self._seed, self._training, self._validation = stage, seed, training, validation
        matrices: list[torch.nn.Parameter] = []
        others: list[torch.nn.Parameter] = []
        for name, parameter in self._world.named_parameters():
            parameter.requires_grad_(name.split(".")[0] in stage.trains)
            is_matrix = name.endswith("weight") and parameter.ndim == 2 and min(parameter.shape) > 4
            if parameter.requires_grad:
                (matrices if is_matrix else others).append(parameter)
        self._optimisers = [
            (Muon(matrices, stage.weight_decay), stage.muon_rate),
            (torch.optim.AdamW(others, betas=(0.9, 0.95), weight_decay=0.0, fused=True), stage.rate),
        ]

    def run(self, file: Path, title: str, progress: Progress) -> float:
        """Leaves the world model at its best weights, and returns their validation loss."""
        done, best_loss, best_weights = 0, math.inf, {}
        if file.exists():
            saved = torch.load(file, self._device, weights_only=True)
            done, best_loss, best_weights = saved["done"], saved["best_loss"], saved["best_weights"]
            self._world.load_state_dict(saved["weights"])
            for (optimiser, _), state in zip(self._optimisers, saved["optimisers"], strict=True):
                optimiser.load_state_dict(state)

        steps = self._stage.steps
        for step in range(done + 1, steps + 1):
            self._step(step)
            if step % math.ceil(steps / _CHECKPOINTS_PER_STAGE) == 0 or step == steps:
                weights = {key: value.clone() for key, value in self._world.state_dict().items()}
                if (loss := self._validate()) < best_loss:
                    best_loss, best_weights = loss, weights
                optimisers = [optimiser.state_dict() for optimiser, _ in self._optimisers]
                best = {"best_loss": best_loss, "best_weights": best_weights}
                _save({"done": step, "weights": weights, "optimisers": optimisers, **best}, file)
            progress(title, step, steps)
        self._world.load_state_dict(best_weights)
        return best_loss

    def _loss(self, source: _Source, rng: np.random.Generator) -> losses.Loss:
        stage = self._stage
        if stage.loss in _LOSSES:
            return self._clip_loss(stage.loss, source.clips, stage.batch, rng)
        assert source.jumps
        jumps = Jumps(*(part.to(self._device) for part in source.jumps.draw(rng, stage.batch, stage.decoys)))
        loss = _JUMP_LOSSES[stage.loss](self._world, jumps)
        if stage.loss == "ranking" and self._world.training:  # So that it does not forget how to roll out.
            rollout = self._clip_loss("prediction", source.clips, stage.batch // 2, rng)
            return loss._replace(total=loss.total + 0.5 * rollout.total)
        return loss

    def _clip_loss(self, name: str, clips: Clips, batch: int, rng: np.random.Generator) -> losses.Loss:
        features, moves = clips.draw(rng, batch, self._stage.future_frames)
        return _LOSSES[name](self._world, features.to(self._device), moves.to(self._device))

    def _step(self, step: int) -> None:
        # Seeded by the step, so that resuming needs no saved random state.
        rng = np.random.default_rng([*self._seed, step])
        torch.manual_seed(int(rng.integers(2**62)))
        self._world.train().zero_grad()
        self._loss(self._training, rng).total.backward()
        torch.nn.utils.clip_grad_norm_(self._world.parameters(), 1.0)
        for optimiser, rate in self._optimisers:
            optimiser.param_groups[0]["lr"] = rate * _rate_share(self._stage, step)
            optimiser.step()

    @torch.no_grad()
    def _validate(self) -> float:
        self._world.eval()
        rng = np.random.default_rng(self._seed)
        return float(np.mean([self._loss(self._validation, rng).selection.item() for _ in range(_VALIDATION_BATCHES)]))


def _rate_share(stage: Stage, step: int) -> float:
    if step <= stage.warmup_steps:
        return step / stage.warmup_steps
    cosine = (1 + math.cos(math.pi * (step - stage.warmup_steps) / (stage.steps - stage.warmup_steps))) / 2
    return stage.final_rate_share + (1 - stage.final_rate_share) * cosine
