"""PX4's own log (.ulg), on a flight's time. It is kept beside the flight's log, under the same name.

onboard = attach(log, path)               # InputError says so if it is from another flight
onboard = attached(log)                   # or None
onboard.names, onboard.series("battery_status.voltage_v"), onboard.events
"""

import filecmp
import io
import json
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pyulog import ULog

from groundstation.logs import series
from groundstation.logs.events import Event, Level
from groundstation.logs.reader import FlightLog
from groundstation.messages import Mavlink, Telemetry
from groundstation.mission.disk import copy_file, require_file
from planner.errors import InputError
from planner.interface import Array

MAX_BYTES = 10**9
SAME_PLACE_M = 0.25
"""Both logs hold one estimator's output, and agree to centimetres. Two flights of one route differ by more."""
_MIN_OVERLAP_S = 2.0
_BOOT_CLOCK_WRAP_S = 2**32 / 1000
_ARMING_SEEN_WITHIN_S = np.arange(-2.5, 0.5, 0.02)
_COMPARED = 500


@dataclass(frozen=True)
class Onboard:
    path: Path
    ulog: Any
    offset_s: float
    """Added to PX4's time, it gives the flight log's."""
    error_m: float
    """Nine in ten of the two logs' positions agree within this."""

    @property
    def names(self) -> list[str]:
        """Each is "topic.field"; a topic's further instances are "topic_1" and so on."""
        return [
            f"{name}.{field}" for name, data in _topics(self.ulog).items() for field in data if field != "timestamp"
        ]

    def series(self, name: str) -> tuple[Array, Array]:
        topic, _, field = name.partition(".")
        data = _topics(self.ulog)[topic]
        return data["timestamp"] / 1e6 + self.offset_s, data[field].astype(float)

    @property
    def events(self) -> list[Event]:
        return [
            Event(line.timestamp / 1e6 + self.offset_s, "onboard", _level(line.log_level), line.message.strip())
            for line in self.ulog.logged_messages
        ]


def read_ulog(path: Path) -> Any:
    require_file(path, "PX4 log", MAX_BYTES)
    try:
        # pyulog prints its doubts, and meets damage with whatever error comes.
        with path.open("rb") as file, redirect_stdout(io.StringIO()):
            ulog = ULog(file, disable_str_exceptions=True)
    except Exception as error:
        raise InputError(f"{path} cannot be read as a PX4 log (ULog): {error}.") from error
    if not _topics(ulog):
        raise InputError(f"The PX4 log {path} ends before its first data.")
    return ulog


def align(log: FlightLog, path: Path) -> Onboard:
    """By PX4's clock where the log has it, or else by the moment of arming. The two tracks must then agree."""
    ulog = read_ulog(path)
    local = _topics(ulog).get("vehicle_local_position", {})
    if not local.keys() >= set("xyz"):
        raise InputError(f"{path} has no local position, so it cannot be matched to a flight.")
    theirs = np.array([local["timestamp"] / 1e6, *(local[axis] for axis in "xyz")])
    ours = _armed_track(log)
    offsets_s = _by_boot_clock(log, theirs[0, 0]) or _by_arming(log, _topics(ulog))
    error_m, offset_s = min(((_disagreement_m(ours, theirs, each), each) for each in offsets_s), default=(np.inf, 0))
    if error_m > SAME_PLACE_M:
        why = (
            f"the two tracks are {error_m:.1f} m apart" if np.isfinite(error_m) else "it covers none of this one's time"
        )
        raise InputError(f"{path} is from another flight: {why}.")
    return Onboard(path, ulog, offset_s, error_m)


def attach(log: FlightLog, path: Path) -> Onboard:
    onboard, kept = align(log, path), _kept_at(log)
    if not kept.exists():
        copy_file(path, kept)
    elif not filecmp.cmp(path, kept, shallow=False):
        raise InputError(f"This flight has another PX4 log already. Move {kept} away to replace it.")
    return Onboard(kept, onboard.ulog, onboard.offset_s, onboard.error_m)


def attached(log: FlightLog) -> Onboard | None:
    return align(log, _kept_at(log)) if _kept_at(log).exists() else None


def _kept_at(log: FlightLog) -> Path:
    return log.path.with_suffix(".ulg")


def _topics(ulog: Any) -> dict[str, dict[str, Any]]:
    topics = {f"{each.name}_{each.multi_id}" if each.multi_id else each.name: each.data for each in ulog.data_list}
    return {name: data for name, data in topics.items() if len(data.get("timestamp", ()))}


def _level(syslog_digit: int) -> Level:
    return Level.ALERT if syslog_digit <= ord("3") else Level.WARNING if syslog_digit == ord("4") else Level.INFO


def _armed_track(log: FlightLog) -> Array:
    """Times and positions. Standing on the ground, any two flights would agree."""
    track = log.stream(Telemetry).columns("time_s", *series.POSITION, "armed")
    track[0] -= series.read(log, "telemetry_age")[1]
    return track[:4, track[4] == 1]


def _by_boot_clock(log: FlightLog, their_start_s: float) -> list[float]:
    """The quickest message shows the offset best. MAVLink's clock wraps, and a simulator's can start in 1970."""
    start_s = log.armed[0][0] if log.armed else 0.0
    offsets_s: dict[int, list[float]] = {}
    for time_s, message in log.messages(Mavlink, start_s=start_s, end_s=start_s + 10):
        if message.name == "LOCAL_POSITION_NED":
            boot_s = json.loads(message.fields_json)["time_boot_ms"] / 1000
            boot_s += _BOOT_CLOCK_WRAP_S * round((their_start_s - boot_s) / _BOOT_CLOCK_WRAP_S)
            offsets_s.setdefault(message.system_id, []).append(time_s - boot_s)
    return [min(each) for each in offsets_s.values()]


def _by_arming(log: FlightLog, topics: dict[str, dict[str, Any]]) -> list[float]:
    state = topics.get("actuator_armed", {})
    if "armed" not in state:
        return []
    armings_s = state["timestamp"][np.diff(state["armed"].astype(int), prepend=0) > 0][:20] / 1e6
    gaps_s = [ours_s - theirs_s for ours_s, _ in log.armed for theirs_s in armings_s]
    return np.add.outer(gaps_s, _ARMING_SEEN_WITHIN_S).ravel().tolist()


def _disagreement_m(ours: Array, theirs: Array, offset_s: float) -> float:
    shared = ours[:, (ours[0] >= theirs[0, 0] + offset_s) & (ours[0] <= theirs[0, -1] + offset_s)]
    if not shared.size or np.ptp(shared[0]) < _MIN_OVERLAP_S:
        return np.inf
    shared = shared[:, :: 1 + shared.shape[1] // _COMPARED]
    there = [np.interp(shared[0] - offset_s, theirs[0], axis) for axis in theirs[1:]]
    return float(np.percentile(np.nan_to_num(np.linalg.norm(shared[1:] - there, axis=0), nan=1e6), 90))
