"""Reads mission files."""

import difflib
import tomllib
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from groundstation.mission.schema import Mission
from planner.errors import InputError

MAX_MISSION_BYTES = 1_000_000


def read_mission(path: Path) -> Mission:
    """Paths in the result are absolute; in the file they are relative to it."""
    try:
        if path.stat().st_size > MAX_MISSION_BYTES:
            raise InputError(f"{path} is larger than a mission may be ({MAX_MISSION_BYTES:,} bytes).")
        mission = Mission.model_validate(_lower_keys(tomllib.loads(path.read_text("utf-8-sig"))))
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    except ValidationError as error:
        raise InputError("\n".join(f"{path}: {_explain(problem)}" for problem in error.errors()[:10])) from error

    def beside(relative: Path) -> Path:
        # A mission written on Windows must fly elsewhere too.
        return (path.parent / Path(str(relative).replace("\\", "/")).expanduser()).resolve()

    model = mission.planner.model
    return mission.model_copy(
        update={
            "name": mission.name or path.stem,
            "goals": tuple(goal.model_copy(update={"photo": beside(goal.photo)}) for goal in mission.goals),
            "planner": mission.planner.model_copy(update={"model": model and beside(model)}),
        }
    )


def _lower_keys(value: Any) -> Any:
    if isinstance(value, list):
        return [_lower_keys(item) for item in value]
    if not isinstance(value, dict):
        return value
    lowered = {key.lower(): _lower_keys(item) for key, item in value.items()}
    if len(lowered) < len(value):
        raise InputError(f"The mission gives a key twice, in different letter case, among: {', '.join(value)}.")
    return lowered


def _explain(problem: ErrorDetails) -> str:
    names = [part for part in problem["loc"] if isinstance(part, str)]
    if problem["type"] != "extra_forbidden":
        return ": ".join(filter(None, [".".join(names), problem["msg"].removeprefix("Value error, ")])) + "."
    section: Any = Mission
    for name in names[:-1]:
        annotation = section.model_fields[name].annotation
        section = next(iter(get_args(annotation)), annotation)
    known = list(section.model_fields)
    likely = difflib.get_close_matches(names[-1], known, 1)
    hint = f"Did you mean {likely[0]}?" if likely else f"Here there may be: {', '.join(known)}."
    return f"{'.'.join(names)} is not a known key. {hint}"
