"""Reads conditions from what the aircraft reports."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from groundstation.flight.conditions import LINK_GAP_S, Condition, holding
from groundstation.messages import Telemetry

Parameters = Mapping[str, float | None]
"""By PX4's names. None is one that this firmware lacks."""


class _Rule(NamedTuple):
    condition: Condition
    is_safe: Callable[[float], bool]
    wanted: float


# Return is never accepted as a failsafe: it climbs, past the ceiling if need be, and needs GPS.
_RULES = {
    "COM_OBL_RC_ACT": _Rule(Condition.STREAM_LOSS_ACTION, lambda action: action == 4, 4),
    "COM_OF_LOSS_T": _Rule(Condition.STREAM_LOSS_DELAY, lambda delay_s: delay_s <= 1, 1.0),
    "NAV_DLL_ACT": _Rule(Condition.LINK_LOSS_ACTION, lambda action: action == 3, 3),
    "COM_LOW_BAT_ACT": _Rule(Condition.LOW_BATTERY_ACTION, lambda action: action == 2, 2),
    "COM_RC_OVERRIDE": _Rule(Condition.STICKS_IGNORED, lambda modes: bool(int(modes) & 2), 3),
    "GF_ACTION": _Rule(Condition.FENCE_ACTION, lambda action: action in (2, 5), 2),
}
RETURN_HEIGHT = "RTL_RETURN_ALT"
PARAMETER_TYPES: dict[str, type] = {name: type(rule.wanted) for name, rule in _RULES.items()} | {RETURN_HEIGHT: float}


def corrections(parameters: Parameters) -> dict[str, float]:
    """What Set parameters would change."""
    return {name: _RULES[name].wanted for name in _unsafe(parameters) if parameters.get(name) is not None}


def aircraft_conditions(now_s: float, telemetry: Telemetry | None, parameters: Parameters | None) -> set[Condition]:
    if telemetry is None or now_s - telemetry.received_s > LINK_GAP_S:
        return {Condition.NO_TELEMETRY} | holding({Condition.NOT_PX4: telemetry and not telemetry.is_px4})
    battery = math.inf if telemetry.battery_share is None else telemetry.battery_share
    checks = {
        Condition.TWO_VEHICLES: telemetry.identity_in_doubt,
        Condition.NOT_PX4: not telemetry.is_px4,
        Condition.UNKNOWN_HEALTH: None in (telemetry.position_trusted, telemetry.battery_share, parameters),
        Condition.POSITION_LOST: telemetry.position_trusted is False,
        Condition.LAND_FLIES_AWAY: telemetry.has_origin and telemetry.latitude_longitude_deg is None,
        Condition.BATTERY_CRITICAL: battery < 0.10,
        Condition.BATTERY_RESERVE: battery < 0.25,
        Condition.BATTERY_LOW: 0.25 <= battery < 0.40,
        Condition.NO_TRANSMITTER: not telemetry.hears_transmitter,
        Condition.LINK_GAPS: telemetry.longest_gap_s > LINK_GAP_S / 2,
    }
    unsafe = {_RULES[name].condition for name in _unsafe(parameters)} if parameters else set()
    return holding(checks) | (unsafe if telemetry.has_gps else unsafe - {Condition.FENCE_ACTION})


def _unsafe(parameters: Parameters) -> list[str]:
    return [name for name, rule in _RULES.items() if (value := parameters.get(name)) is None or not rule.is_safe(value)]
