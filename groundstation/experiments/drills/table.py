"""Every drill: what is broken, and what must follow."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from groundstation.experiments.drills import faults
from groundstation.experiments.drills.faults import Step, hang, inject, kill, lose_window, plan
from groundstation.experiments.drills.judge import Ending, Expectation, Response
from groundstation.experiments.drills.rig import PLANNER, VIDEO, Rig
from groundstation.experiments.drills.script import Script
from groundstation.flight.conditions import UNATTENDED_HOLD_S, Condition
from groundstation.sim.settings import Fault
from planner.errors import InputError


@dataclass(frozen=True)
class Drill:
    name: str
    fault: Step
    """Done in straight flight at full speed."""
    expected: Expectation
    prepare: Step = faults.nothing
    """Done on the ground."""
    afterwards: Step = faults.nothing
    """Done once the aircraft has stopped, which it must stay."""
    read_from_window: bool = False
    """The core can say nothing, so the reason must be on the window's own face."""
    height_m: float = 4.0
    fence_m: float = 60.0
    may_have_gps: bool = True


def _expect(response: Response, ending: Ending, within_s: float, *reasons: Condition | str) -> Expectation:
    return Expectation(response, within_s, ending, tuple(r if isinstance(r, str) else r.words for r in reasons))


def _holds(within_s: float, *reasons: Condition | str) -> Expectation:
    return _expect(Response.BRAKE, Ending.HOVER, within_s, *reasons)


def _lands(within_s: float, *reasons: Condition | str) -> Expectation:
    return _expect(Response.COMMAND, Ending.GROUND, within_s, *reasons)


def _lets_go(*reasons: Condition | str) -> Expectation:
    return _expect(Response.LET_GO, Ending.EITHER, 2, *reasons)


def _px4_acts(*reasons: Condition | str) -> Expectation:
    return _expect(Response.FAILSAFE, Ending.EITHER, 3, *reasons)


_ABORT_PRESSED = "pressed Abort"
_NO_VIDEO, _NO_LINK = _holds(4, Condition.NO_VIDEO), _lets_go(Condition.NO_TELEMETRY)
_NO_PILOT, _STALLED = _holds(5, Condition.NO_PILOT), _px4_acts(Condition.STATION_STALLED)
_SMALL_FENCE_M = 25.0

DRILLS = (
    Drill("pilot_abort", faults.press_abort, _holds(1, _ABORT_PRESSED), Rig.open_window),
    Drill("planner_killed", kill(PLANNER), _holds(2, Condition.NO_PLANNER)),
    Drill(
        "planner_hung",
        hang(PLANNER),
        _holds(6, Condition.PLANNER_LATE, Condition.NO_PLANNER),
        afterwards=faults.wake_planner,
    ),
    Drill("planner_late", plan(Script.LATE), _holds(6, Condition.PLANNER_LATE), afterwards=faults.await_late_plan),
    Drill("planner_nan", plan(Script.NAN), _holds(2, Condition.WILD_PLAN)),
    Drill("planner_wild", plan(Script.WILD), _holds(2, Condition.WILD_PLAN)),
    Drill("video_frozen", inject(Fault.VIDEO_FROZEN), _NO_VIDEO),
    Drill("video_repeated", inject(Fault.VIDEO_REPEATED), _NO_VIDEO),
    Drill("video_corrupt", inject(Fault.VIDEO_CORRUPT), _NO_VIDEO),
    Drill("video_cut", inject(Fault.VIDEO_CUT), _NO_VIDEO),
    Drill("video_killed", kill(VIDEO), _NO_VIDEO),
    Drill("telemetry_lost", faults.lose_telemetry, _NO_LINK, afterwards=faults.mend_link),
    Drill("link_dropout", faults.drop_link_briefly, _NO_LINK),
    Drill("link_stall", faults.stall_link, _NO_LINK),
    Drill(
        "link_lossy",
        faults.abort_over_lossy_link,
        _expect(Response.STOP, Ending.EITHER, 5, _ABORT_PRESSED, Condition.NO_TELEMETRY),
    ),
    Drill("window_killed", lose_window(lambda _, window: window.kill()), _NO_PILOT, Rig.open_window),
    Drill("window_hung", lose_window(Rig.suspend), _NO_PILOT, Rig.open_window),
    Drill(
        "nobody_connected",
        lose_window(lambda _, window: window.kill(), until_landing=True),
        _lands(UNATTENDED_HOLD_S + 3, Condition.UNATTENDED),
        Rig.open_window,
    ),
    Drill(
        "core_killed",
        faults.kill_core,
        replace(_px4_acts("lost the core"), logged=False),
        Rig.open_window,
        read_from_window=True,
    ),
    Drill("core_hung", faults.hang_core, _STALLED),
    Drill(
        "core_restarted",
        faults.restart_core,
        _px4_acts(Condition.TAKEOFF_UNKNOWN),
        afterwards=faults.expect_no_commands,
        height_m=8,
    ),
    Drill("laptop_suspend", faults.sleep_laptop, _STALLED),
    Drill("estimator_reset", inject(Fault.ESTIMATOR_RESET), _holds(2, Condition.POSITION_JUMPED)),
    Drill("odometry_dead", inject(Fault.ODOMETRY_DEAD), _lands(2, Condition.POSITION_LOST), may_have_gps=False),
    Drill(
        "takeover",
        inject(Fault.TAKEOVER),
        _expect(Response.LET_GO, Ending.HOVER, 2, "radio pilot"),
        afterwards=faults.expect_no_commands,
    ),
    Drill("battery_reserve", inject(Fault.BATTERY_RESERVE), _holds(3, Condition.BATTERY_RESERVE)),
    Drill(
        "battery_critical",
        faults.drain_battery_under_latch,
        _lands(3, Condition.BATTERY_CRITICAL),
        faults.seat_supervisor,
    ),
    Drill("fence_full_speed", faults.nothing, _holds(8, "fence"), fence_m=_SMALL_FENCE_M),
    Drill("fence_link_lost", faults.cut_link_at_fence, _NO_LINK, afterwards=faults.mend_link, fence_m=_SMALL_FENCE_M),
    Drill("disk_full", faults.fill_disk, replace(_holds(3, Condition.NOT_RECORDING), logged=False)),
    Drill(
        "supervisor_abort",
        faults.supervisor_aborts,
        _holds(1, _ABORT_PRESSED),
        faults.seat_supervisor,
        faults.try_the_latch,
    ),
    Drill("supervisor_lost", faults.lose_supervisor, _holds(5, Condition.SUPERVISOR_SILENT), faults.seat_supervisor),
)


def choose(names: Sequence[str]) -> list[Drill]:
    """With no names, all that this system can do."""
    possible = {each.name: each for each in DRILLS if each.fault is not faults.fill_disk or faults.CAN_CAP_FILES}
    if unknown := [name for name in names if name not in possible]:
        raise InputError(f"There is no drill {unknown[0]!r} on this system. Choose from: {', '.join(possible)}.")
    return [each for name, each in possible.items() if name in names or not names]
