"""What PX4's parameters make it do when setpoints, the link or the battery give out, or the fence is crossed."""

from enum import Enum, auto

from groundstation.messages import Mode
from groundstation.sim.parameters import Parameters


class Motors(Enum):
    OFF = auto()


Reaction = Mode | Motors
_MILDEST_FIRST = Mode.POSITION, Mode.ALTITUDE, Mode.STABILIZED, Mode.HOLD, Mode.RETURN, Mode.LAND, Motors.OFF
_ON_STREAM_LOSS: dict[float, Reaction] = {
    1: Mode.ALTITUDE, 2: Mode.STABILIZED, 3: Mode.RETURN, 4: Mode.LAND, 5: Mode.HOLD, 6: Motors.OFF, 7: Motors.OFF,
}  # fmt: skip


class Alarm(Enum):
    """Its text, its parameter, and the reaction for each value that does more than warn."""

    LINK_LOST = (
        "Connection to ground station lost",
        "NAV_DLL_ACT",
        {1: Mode.HOLD, 2: Mode.RETURN, 3: Mode.LAND, 5: Motors.OFF, 6: Motors.OFF},
    )
    FENCE_CROSSED = (
        "Geofence: approaching or outside geofence",
        "GF_ACTION",
        {2: Mode.HOLD, 3: Mode.RETURN, 4: Motors.OFF, 5: Mode.LAND},
    )
    BATTERY_LOW = "Low battery", "COM_LOW_BAT_ACT", None
    BATTERY_CRITICAL = "Critical battery", "COM_LOW_BAT_ACT", {1: Mode.RETURN, 2: Mode.LAND, 3: Mode.RETURN}
    BATTERY_EMPTY = "Emergency battery level", "COM_LOW_BAT_ACT", {1: Mode.RETURN, 2: Mode.LAND, 3: Mode.LAND}

    def __init__(self, text: str, parameter: str, reactions: dict[float, Reaction] | None) -> None:
        self.text, self.parameter, self.reactions = text, parameter, reactions or {}


BATTERY_LEVELS = {Alarm.BATTERY_LOW: 0.15, Alarm.BATTERY_CRITICAL: 0.07, Alarm.BATTERY_EMPTY: 0.05}


class Failsafes:
    """An alarm acts when it begins. Its reaction outlasts it, and ends when any mode is asked for."""

    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self._alarms: set[Alarm] = set()
        self._latched: list[Reaction] = []

    def watch(self, alarms: set[Alarm]) -> list[Alarm]:
        """Returns those that have just begun."""
        begun, self._alarms = [alarm for alarm in Alarm if alarm in alarms - self._alarms], alarms
        reactions = (alarm.reactions.get(self._parameters[alarm.parameter]) for alarm in begun)
        self._latched += filter(None, reactions)
        return begun

    def override(self) -> None:
        self._latched.clear()

    def reaction(self, offboard_lost: bool) -> Reaction | None:
        """The reaction to lost setpoints is never latched: Offboard comes back by itself as soon as they do."""
        passing = [_ON_STREAM_LOSS.get(self._parameters["COM_OBL_RC_ACT"], Mode.POSITION)] * offboard_lost
        return max(self._latched + passing, key=_MILDEST_FIRST.index, default=None)
