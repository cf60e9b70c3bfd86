"""How a drill tells its planner what to do: by a file beside the flight log."""

from enum import StrEnum
from pathlib import Path

from groundstation.flight.conditions import PLANNER_PATIENCE_S

LATE_S = PLANNER_PATIENCE_S + 1
LEG_M = 45.0
"""The planner flies this far straight ahead, then back, and so on."""


class Script(StrEnum):
    SHUTTLE = "shuttle"
    BUSY = "busy"
    """Shuttle, while running the model on every core."""
    LATE = "late"
    NAN = "nan"
    WILD = "wild"

    def give(self, log: Path) -> None:
        # A file for each, so that the planner never reads one half written.
        log.with_name(self.value).touch()

    def is_given(self, log: Path) -> bool:
        return log.with_name(self.value).exists()
