"""PX4's numbers, shared by the vehicle link and the simulator's stand-in."""

from groundstation.messages import Mode

_MAIN_AND_SUB_MODE = {
    Mode.MANUAL: (1, 0),
    Mode.ALTITUDE: (2, 0),
    Mode.POSITION: (3, 0),
    Mode.TAKEOFF: (4, 2),
    Mode.HOLD: (4, 3),
    Mode.MISSION: (4, 4),
    Mode.RETURN: (4, 5),
    Mode.LAND: (4, 6),
    Mode.OFFBOARD: (6, 0),
    Mode.STABILIZED: (7, 0),
}
_MODES = {numbers: mode for mode, numbers in _MAIN_AND_SUB_MODE.items()}

GLOBAL_ORIGIN_FLAG, GPS_AIDED_FLAG = 16, 512
POSITION_AIDED_FLAG = 256
"""In ESTIMATOR_STATUS. It clears 0.6 s after odometry dies; PX4 itself flies on blind for 4.6 s."""


def custom_mode(mode: Mode) -> int:
    main, sub = _MAIN_AND_SUB_MODE[mode]
    return main << 16 | sub << 24


def mode_from(main: int, sub: int) -> Mode:
    return _MODES.get((main, sub), Mode.OTHER)
