"""Chooses the device and the precision, by trying each against fp32 on the CPU."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from planner.choices import Precision, Scorer
from planner.model.config import ModelConfig
from planner.model.devices import best_device
from planner.model.files import Model
from planner.model.graphs import Replays
from planner.model.precision import converted

MAX_COST_NOISE = 0.1
"""Of the spread among candidates, which is a correlation of 0.995 with the true costs."""
_MAX_COST_SHIFT = 0.03
_MAX_FEATURE_ERROR = 0.03
_EXACT = 1e-4
_WORTHWHILE_SPEEDUP = 1.2
_MIN_INT8_WIDTH = 256
"""In narrower layers, rounding the inputs takes about as long as it saves."""
_CANDIDATES = 8
_TIMINGS, _TIMING_BUDGET_S = 3, 1.0


@dataclass(frozen=True)
class Setup:
    device: str = "cpu"
    precision: Precision = Precision.FP32
    graphs: bool = False

    def __str__(self) -> str:
        return f"{self.device} {self.precision}" + " with graphs" * self.graphs


@dataclass(frozen=True)
class Tuned:
    model: Model
    setup: Setup
    encoding_s: float
    candidate_s: float
    """For the model's longest rollout."""
    passed_over: tuple[str, ...] = ()
    """Each setup that was preferred to this one, and why it is not used."""


def setups() -> list[Setup]:
    """What this computer offers beyond fp32 on the CPU, the likeliest to be fastest first."""
    found = []
    if torch.cuda.is_available():
        halves = [Precision.BF16] * torch.cuda.is_bf16_supported(including_emulation=False) + [Precision.FP16]
        found += [*(Setup("cuda", each, graphs=True) for each in (*halves, Precision.FP32)), Setup("cuda")]
    if torch.backends.mps.is_available():
        found += [Setup("mps", Precision.FP16), Setup("mps")]
    if torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported():
        found.append(Setup("cpu", Precision.BF16))
    return [*found, Setup("cpu", Precision.INT8)]


def tune(model: Model) -> Tuned:
    """The first setup that agrees with this fp32 model on the CPU and is clearly faster. It comes warmed up."""
    trial = _Trial(model)
    plain, wanted = trial.run(model, Setup())
    passed_over: list[str] = []
    for setup in setups():
        if setup.precision is Precision.INT8 and model.config.width < _MIN_INT8_WIDTH:
            continue
        try:
            tuned, costs = trial.run(trial.prepare(setup), setup)
            fault = disagreement(costs, wanted)
            if not fault and tuned.candidate_s * _WORTHWHILE_SPEEDUP < plain.candidate_s:
                return replace(tuned, passed_over=tuple(passed_over))
        except (RuntimeError, TypeError) as error:  # How torch says that a device lacks an operation, or memory.
            fault = f"it fails ({str(error).partition(chr(10))[0]})"
        passed_over.append(f"{setup}: {fault or 'it is hardly faster'}")
    return replace(plain, passed_over=tuple(passed_over))


def in_precision(model: Model, precision: Precision) -> Model:
    """As `tune` would prepare it, whether or not its costs agree: to measure what a precision costs."""
    if precision is Precision.FP32:
        return model.to(best_device())
    # A CPU without bf16 or fp16 emulates them slowly, with the same rounding.
    return in_setup(model, next((each for each in setups() if each.precision is precision), Setup("cpu", precision)))


def in_setup(model: Model, setup: Setup) -> Model:
    return model if setup == Setup() else _Trial(model).prepare(setup)


def disagreement(costs: Tensor, wanted: Tensor) -> str | None:
    """A search goes by the differences among candidates, so those must hold far better than their common level."""
    error = costs - wanted
    if not error.isfinite().all():
        return "its costs are not finite"
    if error.std() > MAX_COST_NOISE * wanted.std() + _EXACT:
        return f"its costs are off by {error.std() / wanted.std():.0%} of their spread"
    if error.mean().abs() > _MAX_COST_SHIFT * wanted.mean().abs() + _EXACT:
        return f"its costs are shifted by {error.mean() / wanted.mean():.0%}"
    return None


def timed(work: Callable[[], Tensor]) -> tuple[Tensor, float]:
    """Fetching the result waits for the device."""
    started_s = time.perf_counter()
    return work().cpu(), time.perf_counter() - started_s


def _quickest(work: Callable[[], Tensor]) -> tuple[Tensor, float]:
    """Short work is timed again, since the rest of the station is starting at the same time."""
    runs = [timed(work)]
    while len(runs) < _TIMINGS and sum(seconds for _, seconds in runs) < _TIMING_BUDGET_S:
        runs.append(timed(work))
    return min(runs, key=lambda run: run[1])


class _Trial:
    """One made-up planning step: a view, a goal farther into it, and legs that fan out."""

    def __init__(self, model: Model) -> None:
        self._model, self._moves = model, fan(model.config, _CANDIDATES)
        self._view = textured_picture(seed=0)
        self._goal = self._view.crop((180, 120, 420, 360))
        self._features = model.encoder([self._goal])

    def prepare(self, setup: Setup) -> Model:
        """The encoder is judged apart: DINO has a few huge activations, which int8 and fp16 may not hold."""
        model, device = self._model, torch.device(setup.device)
        encoder = converted(model.encoder, device, setup.precision)
        error = (encoder([self._goal]).cpu() - self._features).norm() / self._features.norm()
        if not error < _MAX_FEATURE_ERROR:
            encoder = converted(model.encoder, device, Precision.FP32)
        world = converted(model.world, device, setup.precision)
        if setup.graphs:
            encoder.replays = world.replays = Replays()
        return replace(model, encoder=encoder, world=world)

    @torch.inference_mode()
    def run(self, model: Model, setup: Setup) -> tuple[Tuned, Tensor]:
        world, moves, goal = model.world, self._moves.to(model.device), model.encoder([self._goal])[0]
        view, encoding_s = _quickest(lambda: model.encoder([self._view]))
        observed = world.compressor(view.to(model.device).expand(model.config.context_frames, -1, -1))[None]
        # A GPU warms up for each shape, and on other inputs so that a graph which ignored them would be caught.
        world.costs(observed, moves[:1, :1] if setup.device == "cpu" else moves.flip(0), goal, Scorer.HEP).cpu()
        costs, scoring_s = _quickest(lambda: world.costs(observed, moves, goal, Scorer.HEP))
        return Tuned(model, setup, encoding_s, scoring_s / len(moves)), costs


def fan(config: ModelConfig, count: int) -> Tensor:
    """Straight legs of several bearings and lengths, as long rollouts as the model makes."""
    steps, step_m = (1, config.jump_m / 3) if config.jump_m else (config.horizon, config.step_m)
    bearing = torch.linspace(-0.8, 0.8, count)
    length = step_m * (1 + 0.5 * (5 * torch.arange(count)).sin())
    move = torch.stack([length * bearing.cos(), length * bearing.sin(), 0.1 * (length - step_m), bearing / steps], -1)
    return move[:, None].repeat(1, steps, 1)


def textured_picture(seed: int) -> Image.Image:
    """Blocks of colour at every scale, as a town has."""
    rng = np.random.default_rng(seed)
    layers = [rng.random((3 * n, 4 * n, 3)).repeat(160 // n, 0).repeat(160 // n, 1) for n in (1, 2, 5, 16, 40)]
    return Image.fromarray((255 * np.average(layers, 0, (5, 4, 3, 2, 1))).astype(np.uint8))
