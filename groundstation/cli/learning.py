"""`dataset`, `train` and `evaluate`."""

import json
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from groundstation.cli.output import JsonFlag, Workers, progress_report, refusing_bad_input, show
from groundstation.experiments.choices import Control, Part, Suite
from planner.choices import Precision, Profile, Scorer
from resources import DEMO_MODEL

evaluate = typer.Typer(help="Measure a navigator.", no_args_is_help=True)


def dataset(
    folder: Annotated[Path, typer.Argument(file_okay=False)] = Path("data"),
    towns: Annotated[int, typer.Option(min=1, max=100_000, help="Training towns, of 112 frames each.")] = 270,
    workers: Workers = None,
    as_json: JsonFlag = False,
) -> None:
    """Render training data in simulated towns. Run it again to go on after a stop."""
    from groundstation.experiments.dataset import plan_towns, render_towns

    planned = plan_towns(towns)
    with refusing_bad_input(as_json), progress_report() as report:
        for done, _ in enumerate(render_towns(folder, planned, workers), 1):
            report("Rendering towns", done, len(planned))
    show({"folder": folder.resolve(), "towns": len(planned)}, as_json)


def train(
    data: Annotated[Path, typer.Argument(help="A folder made by `dataset`.")] = Path("data"),
    run: Annotated[Path, typer.Option(file_okay=False, help="For checkpoints and the model.")] = Path("runs/demo"),
    effort: Annotated[float, typer.Option(min=0.0001, max=100, help="Scales every stage's steps.")] = 1.0,
    as_json: JsonFlag = False,
) -> None:
    """Train a demo-size model. Run it again to go on after a stop."""
    from planner.training import trainer
    from planner.training.recipe import DEMO

    with refusing_bad_input(as_json), progress_report() as report:
        model, validation = trainer.train(DEMO.scaled(effort), data, run, report)
    show({"model": model.resolve(), "validation_loss": validation}, as_json)


@evaluate.command()
def online(
    episodes: Annotated[int, typer.Option(min=1, max=10_000)] = 100,
    seed: Annotated[int, typer.Option(min=0, help="Each seed has towns of its own.")] = 0,
    profile: Profile = Profile.FLIGHT,
    suite: Annotated[Suite, typer.Option(help="Which episodes: standard is 45 to 70 m.")] = Suite.STANDARD,
    control: Annotated[Control | None, typer.Option(help="Fly blind, or toward a photo of another town.")] = None,
    scorer: Scorer = Scorer.HEP,
    without: Annotated[Part | None, typer.Option(help="Leave out the final approach, or the range sensor.")] = None,
    precision: Annotated[
        Precision, typer.Option(help="Of the model, even where flight would refuse it.")
    ] = Precision.FP32,
    effort: Annotated[float, typer.Option(min=0, max=10, help="The share of the usual candidates.")] = 1.0,
    output: Annotated[Path, typer.Option(file_okay=False, help="For the results and tracks.")] = Path("runs/online"),
    model: Annotated[Path, typer.Option(show_default="the demo model")] = DEMO_MODEL,
    validation: Annotated[bool, typer.Option("--validation", help="Use the towns that are kept for tuning.")] = False,
    real_time: Annotated[bool, typer.Option("--real-time", help="Fly over MAVLink, through the core.")] = False,
    workers: Workers = None,
    as_json: JsonFlag = False,
) -> None:
    """Fly closed-loop episodes in towns that no model was trained in."""
    from groundstation.experiments.online import Evaluation, run_episodes
    from groundstation.experiments.scores import summarise
    from groundstation.experiments.tracks import draw_tracks
    from groundstation.sim.town import Split

    split = Split.VALIDATION if validation else Split.TEST
    with refusing_bad_input(as_json), progress_report() as report:
        evaluation = Evaluation(
            model, seed, split, suite, profile, scorer, control, without, precision, effort, real_time
        )
        results = []
        output.mkdir(parents=True, exist_ok=True)
        for result in run_episodes(evaluation, episodes, workers):
            results.append(result)
            report("Flying episodes", len(results), episodes)
        summary = summarise(results, wrong_goal=control is Control.WRONG_GOAL)
        details = {"per_episode": [asdict(result) for result in results]}
        stem = output.resolve() / f"{evaluation.title}_{datetime.now():%Y-%m-%d_%H-%M-%S}"
        files = {"results": stem.with_suffix(".json"), "tracks": stem.with_suffix(".png")}
        files["results"].write_text(json.dumps({"format": 1, "model": model.name, **summary, **details}))
        draw_tracks(results, evaluation.title.replace("_", ", "), files["tracks"])
    show(summary | files | (details if as_json else {}), as_json)
