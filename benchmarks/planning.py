"""`bench planner`: the baseline and our steps take turns, so that a change in the machine's load falls on all."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from statistics import fmean, median

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from benchmarks.baseline import authors_step
from benchmarks.figures import Figure, Findings, Report
from benchmarks.subjects import RELEASED, Patrol, random_model
from planner.choices import Scorer
from planner.model.config import ModelConfig
from planner.model.files import Model, load_model
from planner.model.tuning import Setup, disagreement, in_setup, textured_picture, timed, tune
from planner.model.vit import VitConfig
from planner.navigation.search import ROUNDS, SAMPLES, deployment_search
from resources import DEMO_MODEL

EXACT_TOLERANCE = 1e-4
_REPLAN_STRIDE_M = 5
_FLIGHT_REPLANS, _DEMO_REPLANS = 2, 7


class OurStep:
    """The goal and the older frames were encoded at earlier steps."""

    def __init__(self, model: Model, context: list[Image.Image], goal: Image.Image) -> None:
        self._model, self._newest = model, context[-1]
        self._kept = torch.cat([model.encoder([image]) for image in (*context[:-1], goal)])

    def __call__(self, rounds: Tensor) -> Tensor:
        world, views = self._model.world, torch.cat([self._kept[:-1], self._model.encoder([self._newest])])
        observed, rounds = world.compressor(views)[None], rounds.to(self._model.device)
        # Each round's costs are fetched, as a search needs them to draw the next.
        return torch.stack([world.costs(observed, moves, self._kept[-1], Scorer.HEP).cpu() for moves in rounds])


@torch.inference_mode()
def time_planner(repeats: int, report: Report, sizes: tuple[ModelConfig, VitConfig] = RELEASED) -> Findings:
    """Each value is a median."""
    report("Timing the planner", 0, repeats)
    model, rounds = random_model(*sizes), _candidates(sizes[0])
    tuned, demo_tuned = tune(model), tune(load_model(DEMO_MODEL))
    plain, exact = Setup(tuned.setup.device), Setup(tuned.setup.device, graphs=tuned.setup.graphs)
    *context, goal = (textured_picture(seed) for seed in range(model.config.context_frames + 1))
    theirs = in_setup(model, plain)
    steps: dict[str, Callable[[Tensor], Tensor]] = {
        "baseline": lambda rounds: authors_step(theirs, context, goal, rounds.to(theirs.device)),
        "exact": OurStep(in_setup(model, exact), context, goal),
        "fast": OurStep(tuned.model, context, goal),
    }
    for step in steps.values():
        step(rounds[:1, :1] if plain.device == "cpu" else rounds).cpu()
    patrols = {"flight": Patrol(tuned, _REPLAN_STRIDE_M, 1.0), "demo": Patrol(demo_tuned, _REPLAN_STRIDE_M, 1.0)}

    times: dict[str, list[float]] = defaultdict(list)
    counts: dict[str, list[int]] = defaultdict(list)
    costs = {}
    for repeat in range(repeats):
        for name, step in steps.items():
            costs[name], step_s = timed(partial(step, rounds))
            times[name].append(step_s)
        for name in ["flight"] * _FLIGHT_REPLANS + ["demo"] * _DEMO_REPLANS:
            count, step_s = patrols[name].replan()
            counts[name].append(count)
            times[name].append(step_s)
        report("Timing the planner", repeat + 1, repeats)

    def figure(name: str, setup: Setup, **details: float) -> Figure:
        baseline = None if name == "demo" else median(times["baseline"])
        return Figure(name, median(times[name]), "s", baseline, {"setup": str(setup), **details})

    errors = {name: (costs[name] - costs["baseline"]).abs().max().item() for name in ("exact", "fast")}
    results = [
        figure("exact", exact, cost_error=errors["exact"]),
        figure("fast", tuned.setup, cost_error=errors["fast"], cost_spread=costs["baseline"].std().item()),
        *(
            figure(name, setup, candidates=fmean(counts[name]), looking_s=patrols[name].looking_s)
            for name, setup in (("flight", tuned.setup), ("demo", demo_tuned.setup))
        ),
    ]
    warnings = [f"Not used at the released size: {words}." for words in tuned.passed_over]
    if not errors["exact"] <= EXACT_TOLERANCE:
        warnings.append(f"`exact` is not exact here: a cost differs from the baseline's by {errors['exact']:.1e}.")
    if fault := disagreement(costs["fast"].flatten(), costs["baseline"].flatten()):
        warnings.append(f"`fast` passed its warm-up, but on these candidates {fault}.")
    return Findings(results, warnings)


def _candidates(config: ModelConfig) -> Tensor:
    """Those of the authors' deployment search, here in pursuit of the longest path."""
    drawn = []

    def shortness(moves: np.ndarray) -> np.ndarray:
        drawn.append(moves)
        return -moves[..., 0].sum(1)

    deployment_search(shortness, np.random.default_rng(0).standard_normal((ROUNDS, SAMPLES, config.horizon, 4)))
    return torch.from_numpy(np.stack(drawn)).float()
