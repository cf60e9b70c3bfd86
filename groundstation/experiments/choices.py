"""The kinds of evaluation. Kept free of heavy imports, so that the command line can list them at once."""

from enum import StrEnum


class Suite(StrEnum):
    STANDARD = "standard"
    AT_30_M = "30m"
    AT_90_M = "90m"


class Control(StrEnum):
    STRAIGHT = "straight"
    WRONG_GOAL = "wrong-goal"
