"""Metres become the pilot's units here, and nowhere else. `preferences.changed` says when they change."""

import re
from typing import NamedTuple

from groundstation.ui import preferences

_METRIC = re.compile(r"(?<![\w.,])(\d{1,9}(?:\.(\d{1,9}))?) (m/s|m)(?![\w/])")


class Unit(NamedTuple):
    symbol: str
    in_si: float
    """One of it, in metres or in metres a second."""

    def show(self, si: float, decimals: int) -> str:
        return f"{si / self.in_si:z.{decimals}f} {self.symbol}"


def length_unit() -> Unit:
    return Unit("ft", 0.3048) if preferences.current().units == "imperial" else Unit("m", 1.0)


def speed_unit() -> Unit:
    return Unit("mph", 0.44704) if preferences.current().units == "imperial" else Unit("m/s", 1.0)


def length(metres: float, decimals: int = 0) -> str:
    return length_unit().show(metres, decimals)


def speed(metres_a_second: float, decimals: int = 1) -> str:
    return speed_unit().show(metres_a_second, decimals)


def converted(sentence: str) -> str:
    """One of the core's, the planner's or a log's, which are all metric."""

    def convert(found: re.Match[str]) -> str:
        return (speed if found[3] == "m/s" else length)(float(found[1]), len(found[2] or ""))

    return _METRIC.sub(convert, sentence) if preferences.current().units == "imperial" else sentence


def duration(seconds: float) -> str:
    minutes, rest = divmod(max(0, round(seconds)), 60)
    return f"{minutes}:{rest:02}"
