"""Where flight logs go."""

import secrets
from collections.abc import Iterator
from datetime import datetime
from itertools import count, takewhile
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


def free_name(log: Path, ending: str) -> Path:
    """Beside the log and named after it, with a number if that name is taken."""
    return next(path for path in _names(log, ending) if not path.exists())


def logs_of_run(first: Path) -> list[Path]:
    """Every flight's, from the first's. Their numbers pass over an earlier run's files, which are older."""
    found = [path for path in takewhile(Path.exists, _names(first, first.suffix)) if path.stat().st_size]
    return [path for path in found if path.stat().st_mtime_ns >= first.stat().st_mtime_ns]


def require_new(path: Path) -> None:
    if path.exists() and (not path.is_file() or path.stat().st_size):
        raise InputError(f"{path} already exists, and is never replaced. Choose another name.")


def _names(log: Path, ending: str) -> Iterator[Path]:
    label, dot, suffix = ending.partition(".")
    return (log.with_name(f"{log.stem}{label}{f'_{number}' * (number > 1)}{dot}{suffix}") for number in count(1))
