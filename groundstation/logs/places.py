"""Where flight logs go."""

import secrets
from datetime import datetime
from pathlib import Path

import platformdirs

from planner.errors import InputError


def reserve_log(wanted: Path | None) -> Path:
    """An empty file for a new log. An earlier flight's log is never overwritten."""
    name = f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{secrets.token_hex(2)}.mcap"
    path = (wanted or platformdirs.user_data_path("groundstation", appauthor=False) / "flights" / name).resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            if file.tell():
                raise InputError(f"{path} already exists, and a log never replaces a file. Choose another name.")
    except OSError as error:
        raise InputError(f"The log {path} cannot be written: {error.strerror}.") from error
    return path
