"""`bench map`: an hour's flight with everything on the map, fed as fast as it goes."""

import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from PySide6.QtWidgets import QApplication

from groundstation.messages import Boundary, Briefing, Message, Mode, Phase, PlanReply, RangeScan, Status, Telemetry
from groundstation.mission.globe import Degrees, Projection
from groundstation.mission.schema import Goal, Mission
from groundstation.ui import theme
from groundstation.ui.map.view import MapView
from planner.interface import Candidate, Insight, Plan, Pose, Scan, Verdict, Waypoint

_RATE_HZ, _PAINTINGS = 10, 120


def wandering_flight(seconds: int, origin: Degrees | None = None) -> Iterator[Message]:
    """Loops that never repeat, at about 4 m/s."""
    yield Briefing(mission=Mission(goals=(Goal(photo=Path()),)), goals=(), log="", version="")
    yield Boundary(rings=(((-130, -150), (130, -150), (130, 150), (-130, 150), (-130, -150)),))
    turns = np.linspace(-0.9, 0.9, 32).tolist()
    fan = tuple(
        Candidate(Waypoint(16 * math.cos(turn), 16 * math.sin(turn), 0, turn), abs(turn - 0.2)) for turn in turns
    )
    plan = Plan(Verdict.FLYING, "", insight=Insight(viewpoint=Waypoint(30, 8, 0, 0.4), candidates=fan))
    ranges = tuple(min(20.0, 9 / max(math.sin(-sector * math.tau / 72), 0.01)) for sector in range(72))
    for tick in range(seconds * _RATE_HZ):
        now_s = tick / _RATE_HZ
        north, east = 0.0313 * now_s, 0.0271 * now_s
        velocity = 3.13 * math.cos(north), 3.25 * math.cos(east), 0.0
        pose = Pose(100 * math.sin(north), 120 * math.sin(east), -10, math.atan2(velocity[1], velocity[0]))
        yield Telemetry(
            received_s=now_s, pose=pose, velocity_m_s=velocity, armed=True, mode=Mode.OFFBOARD, is_px4=True,
            autopilot_id=1, position_trusted=True, estimator_resets=0, battery_share=1, has_gps=bool(origin),
            latitude_longitude_deg=origin and Projection(origin).place(pose.east_m, pose.north_m),
        )  # fmt: skip
        if tick % _RATE_HZ == _RATE_HZ - 1:
            yield RangeScan(received_s=now_s, scan=Scan(pose, ranges, tuple(each < 20 for each in ranges)))
            yield Status(
                phase=Phase.NAVIGATING, reason="", outcome=None, checks=(), actions=(), takeoff=Pose(0, 0, 0),
                path=(pose.moved_by(Waypoint(10, 2, 0, 0)),), flown_m=4 * now_s,
            )  # fmt: skip
            yield PlanReply(captured_s=now_s, plan=plan, planning_s=0.1, odometry=pose)


def time_map() -> list[dict[str, Any]]:
    application = QApplication.instance() or QApplication(["Groundstation", "-platform", "offscreen"])
    theme.apply()
    view, process, paintings_s, memory_mb = MapView(), psutil.Process(), [], []
    view.resize(900, 600)
    view.show()
    for message in wandering_flight(3600):
        view.take(message)
        if isinstance(message, PlanReply) and round(message.captured_s) % (3600 // _PAINTINGS) == 0:
            started_s = time.perf_counter()
            view.refresh()
            application.processEvents()
            paintings_s.append(time.perf_counter() - started_s)
            memory_mb.append(process.memory_info().rss / 1e6)
    tenth = _PAINTINGS // 10
    return [
        {"name": "paint", "value": float(np.percentile(paintings_s[tenth:], 95))},
        {"name": "memory", "value": memory_mb[-1] - memory_mb[tenth]},
    ]
