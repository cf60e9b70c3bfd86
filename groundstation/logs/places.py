"""Where flight logs go."""

import secrets
from datetime import datetime
from itertools import count
from pathlib import Path

import platformdirs

from planner.errors import InputError


def logbook_folder() -> Path:
    return (platformdirs.user_data_path("groundstation", appauthor=False) / "flights").resolve()


def reserve_log(wanted: Path | None) -> Path:
    """An empty file for a new log. An earlier flight's log is never overwritten."""
    name = f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{secrets.token_hex(2)}.mcap"
    path = (wanted or logbook_folder() / name).resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            if file.tell():
                raise InputError(f"{path} already exists, and a log never replaces a file. Choose another name.")
    except OSError as error:
        raise InputError(f"The log {path} cannot be written: {error.strerror}.") from error
    return path


def free_name(log: Path, ending: str, first_number: int = 1) -> Path:
    """Beside the log and named after it, with a number if that name is taken."""
    label, dot, suffix = ending.partition(".")
    stems = (f"{log.stem}{label}{f'_{number}' * (number > 1)}" for number in count(first_number))
    return next(path for stem in stems if not (path := log.with_name(stem + dot + suffix)).exists())


def require_new(path: Path) -> None:
    if path.exists() and (not path.is_file() or path.stat().st_size):
        raise InputError(f"{path} already exists, and is never replaced. Choose another name.")
