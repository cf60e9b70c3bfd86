"""Every condition that the station watches for, what it does about it, and what it says."""

import math
from collections.abc import Iterator
from enum import Enum, IntEnum

from groundstation.messages import Telemetry

LINK_GAP_S = 0.8
"""Just under the second after which PX4 gives up on the stream, so that the station always knows first."""
VIDEO_GAP_S = 1.5
PLANNER_PATIENCE_S = 15.0
"""The authors' model needs about 9 s for a plan on a laptop."""
UNATTENDED_HOLD_S = 60.0


class Effect(IntEnum):
    """Each effect also blocks Start."""

    BLOCK_START = 1
    ABORT = 2
    """Brake and hold, until a person presses Start or Land."""
    LAND = 3
    RELEASE = 4
    """Stop the setpoint stream and keep it off: PX4 would follow it again unasked."""


class Condition(Enum):
    NO_TELEMETRY = Effect.RELEASE, "No telemetry from the aircraft"
    STATION_STALLED = Effect.RELEASE, "The station stalled or slept"
    POSITION_LOST = Effect.LAND, "PX4 does not trust its position"
    BATTERY_CRITICAL = Effect.LAND, "Battery under 10%"
    UNATTENDED = Effect.LAND, "Nobody has been connected for a minute"
    BATTERY_RESERVE = Effect.ABORT, "Battery under 25%"
    POSITION_JUMPED = Effect.ABORT, "PX4's position estimate jumped"
    OFF_PATH = Effect.ABORT, "The aircraft is not following its path"
    OUTSIDE_FENCE = Effect.ABORT, "The aircraft is outside the fence"
    TIME_LIMIT = Effect.ABORT, "The mission's time limit is reached"
    DISTANCE_LIMIT = Effect.ABORT, "The mission's distance limit is reached"
    NO_PILOT = Effect.ABORT, "The pilot's window is not connected"
    NO_VIDEO = Effect.ABORT, "No video from the camera"
    NO_PLANNER = Effect.ABORT, "The planner is not ready"
    PLANNER_LATE = Effect.ABORT, "The planner is not answering"
    WILD_PLAN = Effect.ABORT, "The planner proposed an impossible path"
    NOT_PX4 = Effect.BLOCK_START, "The autopilot is not PX4, and no other is supported"
    UNKNOWN_HEALTH = Effect.BLOCK_START, "Waiting for PX4's estimator and battery reports"
    ARMED_BY_OTHERS = Effect.BLOCK_START, "The aircraft is already armed: land and disarm it first"
    WRONG_VEHICLE = Effect.BLOCK_START, "The aircraft has not shown that it is this station's simulator"
    SIMULATOR_MODEL = Effect.BLOCK_START, "A model trained only in the simulator may not fly a real aircraft"
    NOT_RECORDING = Effect.BLOCK_START, "The flight log cannot be written"

    def __init__(self, effect: Effect, words: str) -> None:
        self.effect, self.words = effect, words


def by_severity(conditions: set[Condition]) -> list[Condition]:
    return [condition for condition in Condition if condition in conditions]


def aircraft_conditions(now_s: float, telemetry: Telemetry | None) -> Iterator[Condition]:
    if telemetry is None or now_s - telemetry.received_s > LINK_GAP_S:
        yield Condition.NO_TELEMETRY
        return
    battery = math.inf if telemetry.battery_share is None else telemetry.battery_share
    checks = {
        Condition.NOT_PX4: not telemetry.is_px4,
        Condition.UNKNOWN_HEALTH: telemetry.position_trusted is None or telemetry.battery_share is None,
        Condition.POSITION_LOST: telemetry.position_trusted is False,
        Condition.BATTERY_CRITICAL: battery < 0.10,
        Condition.BATTERY_RESERVE: battery < 0.25,
    }
    yield from (condition for condition, holds in checks.items() if holds)
