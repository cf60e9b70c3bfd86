"""`check`."""

from pathlib import Path
from typing import Any

from groundstation.cli.output import JsonFlag, refusing_bad_input, show


def check(file: Path, as_json: JsonFlag = False) -> None:
    """Say how a mission, a photo or a model is read, or why it is refused."""
    readers = {".toml": _mission, ".safetensors": _model, ".pt": _model, ".pth": _model}
    with refusing_bad_input(as_json):
        show((_model if file.is_dir() else readers.get(file.suffix.lower(), _photo))(file), as_json)


def _mission(file: Path) -> dict[str, Any]:
    from groundstation.mission.files import read_mission
    from groundstation.mission.goals import read_goal

    mission = read_mission(file)
    warnings = [f"{goal.photo.name}: {warning}" for goal in mission.goals for warning in read_goal(goal)[1]]
    return {"kind": "mission", **mission.model_dump(mode="json"), "warnings": warnings}


def _photo(file: Path) -> dict[str, Any]:
    from groundstation.mission.photos import read_photo

    photo = read_photo(file)
    return {"kind": "photo", **photo.facts, "warnings": photo.warnings}


def _model(file: Path) -> dict[str, Any]:
    from groundstation.flight.conditions import Condition
    from planner.model.files import load_model

    model = load_model(file)
    warnings = [Condition.SIMULATOR_MODEL.words] if model.config.training_source == "simulator" else []
    return {"kind": "model", "sha256": model.sha256, **model.config.model_dump(), "warnings": warnings}
