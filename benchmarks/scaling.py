"""`bench scaling`: the planner's memory over a long flight, and its time by the number of candidates."""

import threading
from functools import partial
from pathlib import Path
from statistics import median

import psutil
import torch

from benchmarks.figures import Figure, Findings, Report
from benchmarks.subjects import RELEASED, Patrol, random_model
from planner.choices import Scorer
from planner.model.config import PATCHES
from planner.model.files import Model, load_model
from planner.model.tuning import fan, timed, tune

_COUNTS = (8, 16, 32, 64)
_SAMPLING_S = 0.01


def measure_scaling(path: Path | None, steps: int, report: Report) -> Findings:
    """Memory is the process's resident size, the simulator's renderer included. A GPU's own is given beside it."""
    peak_mb, finished = 0.0, threading.Event()

    def watch() -> None:
        nonlocal peak_mb
        while not finished.wait(_SAMPLING_S):
            peak_mb = max(peak_mb, _resident_mb())

    threading.Thread(target=watch, daemon=True).start()
    try:
        tuned = tune(load_model(path) if path else random_model(*RELEASED))
        # A metre a step is what the core asks at its usual speed.
        patrol, sizes_mb, searches = Patrol(tuned, stride_m=1), [], 0
        for step in range(steps):
            insight = patrol.step()[0].insight
            searches += bool(insight and insight.candidates)
            sizes_mb.append(_resident_mb())
            report("Planning", step + 1, steps)
        by_count = [_time_candidates(tuned.model, count) for count in _COUNTS]
    finally:
        finished.set()
    fifth = steps // 5
    growth_mb = median(sizes_mb[-fifth:]) - median(sizes_mb[fifth : 2 * fifth])
    on_gpu = {"gpu_mb": torch.cuda.max_memory_reserved() / 1e6} if tuned.setup.device == "cuda" else {}
    results = [
        Figure("memory", peak_mb, "MB", details={"setup": str(tuned.setup), **on_gpu}),
        Figure("growth", growth_mb, "MB", details={"steps": steps, "searches": searches}),
    ]
    return Findings(results + by_count, [])


@torch.inference_mode()
def _time_candidates(model: Model, count: int) -> Figure:
    config, device = model.config, model.device
    observed = torch.randn(1, config.context_frames, config.slots, config.width, device=device)
    goal, moves = torch.randn(PATCHES, config.feature_width, device=device), fan(config, count).to(device)
    score = partial(model.world.costs, observed, moves, goal, Scorer.HEP)
    if device.type != "cpu":
        score().cpu()
    scoring_s = timed(score)[1]
    return Figure(f"candidates_{count}", scoring_s, details={"each_s": scoring_s / count})


def _resident_mb() -> float:
    return psutil.Process().memory_info().rss / 1e6
