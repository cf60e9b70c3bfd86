"""Where flight logs go."""

import secrets
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import IO

import platformdirs

from planner.errors import InputError


def logbook_folder() -> Path:
    return (platformdirs.user_data_path("groundstation", appauthor=False) / "flights").resolve()


def create_beside(log: Path, label: str, suffix: str, first_number: int = 1) -> IO[bytes]:
    """A new file named after the log, with a number if that name is taken."""
    number = first_number
    while True:
        with suppress(FileExistsError):
            return log.with_name(f"{log.stem}{label}{f'_{number}' * (number > 1)}{suffix}").open("xb")
        number += 1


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


def free_name(log: Path, suffix: str) -> Path:
    """Beside the log and named after it, with a number if that name is taken."""
    names = (log.with_name(f"{log.stem}{f'_{number}' * (number > 1)}{suffix}") for number in count(1))
    return next(name for name in names if not name.exists())


def require_new(path: Path) -> None:
    if path.exists() and (not path.is_file() or path.stat().st_size):
        raise InputError(f"{path} already exists, and is never replaced. Choose another name.")
