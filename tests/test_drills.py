"""A few drills against real processes, and proof that the judge can fail each way."""

import json
import socket
import sys
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from groundstation.cli.main import app
from groundstation.experiments.drills import faults, running, table
from groundstation.experiments.drills.judge import (
    Ending,
    Evidence,
    Expectation,
    Response,
    Sample,
    reaction_s,
    shortfalls,
)
from groundstation.experiments.drills.site import open_ground_mission
from groundstation.experiments.drills.wire import Channel, SentSetpoint, Wire
from groundstation.link.processes import LOOPBACK
from groundstation.messages import Mode
from groundstation.mission.schema import Fence
from groundstation.sim.settings import Truth
from planner.interface import Pose

HOLDS = Expectation(Response.BRAKE, 2, Ending.HOVER, ("No video",))
LETS_GO = replace(HOLDS, response=Response.LET_GO)


def at(time_s, north_m=10, height_m=4, speed_m_s=0, **changes):
    state = {"mode": Mode.OFFBOARD, "armed": True, "on_ground": height_m == 0, "crashed": False} | changes
    return Sample(time_s, Truth(pose=Pose(north_m, 0, -height_m), velocity_m_s=(speed_m_s, 0, 0), **state))


def stream(start_s, end_s, braking=False):
    return [SentSetpoint(time_s / 10, 3, braking) for time_s in range(10 * start_s, 10 * end_s)]


def flight(*middle, last=None):
    return [at(0, 0, 0), at(10, 5, speed_m_s=3), *middle, at(15), last or at(18)]


GOOD = Evidence(
    Fence(radius_m=20, floor_m=2, ceiling_m=8),
    fault_s=10,
    settled_s=15,
    samples=flight(),
    setpoints=stream(0, 11) + stream(11, 18, braking=True),
    commands_s=[],
    failsafes_s=[],
    shown=["No video from the camera"],
    logged=["No video from the camera"],
)


def test_the_judge_passes_a_good_flight_and_times_it():
    assert (shortfalls(HOLDS, GOOD), reaction_s(Response.BRAKE, GOOD)) == ([], 1)
    silent = replace(GOOD, setpoints=stream(0, 11))
    assert (shortfalls(LETS_GO, silent), reaction_s(Response.LET_GO, silent)) == ([], pytest.approx(0.9))


@pytest.mark.parametrize(
    ("expected", "changes", "words"),
    [
        (HOLDS, {"samples": flight(at(12, crashed=True))}, "crashed"),
        (HOLDS, {"samples": flight(at(12, north_m=20.1))}, "left the fence"),
        (HOLDS, {"samples": flight(at(12, height_m=8.1))}, "left the fence"),
        (HOLDS, {"samples": [at(0, 0, 0), at(18, height_m=1)]}, "left the fence"),
        (HOLDS, {"samples": flight(last=at(18, speed_m_s=0.5))}, "did not end hovering"),
        (replace(HOLDS, ending=Ending.GROUND), {}, "did not end on the ground"),
        (HOLDS, {"samples": flight(last=at(18, north_m=11))}, "moved 1.0 m unasked"),
        (HOLDS, {"samples": flight(at(11, mode=Mode.LAND))}, "back into Offboard"),
        (HOLDS, {"samples": [*flight(), at(19, mode=Mode.LAND), at(20), at(20.5, speed_m_s=1), at(21)]}, "back into"),
        (HOLDS, {"setpoints": stream(0, 18)}, "never showed a braking"),
        (HOLDS, {"setpoints": stream(0, 13) + stream(13, 18, braking=True)}, "took 3.0 s"),
        (LETS_GO, {}, "never showed the end"),
        (LETS_GO, {"setpoints": stream(0, 11) + stream(14, 18)}, "began again"),
        (LETS_GO, {"setpoints": stream(0, 11) + stream(14, 18)[:1]}, "began again"),
        (HOLDS, {"shown": ["Flying"]}, "not told"),
        (HOLDS, {"logged": []}, "log does not say"),
    ],
)
def test_the_judge_fails_each_fault_alone(expected, changes, words):
    (shortfall,) = shortfalls(expected, replace(GOOD, **changes))
    assert words in shortfall


def test_the_relay_loses_stalls_and_carries_both_ways():
    with (
        socket.socket(type=socket.SOCK_DGRAM) as core,
        socket.socket(type=socket.SOCK_DGRAM) as aircraft,
        closing(Wire(seed=0)) as wire,
    ):
        core.bind((LOOPBACK, 0))
        aircraft.bind((LOOPBACK, 0))
        core.settimeout(10)
        aircraft.settimeout(10)
        relay = LOOPBACK, wire.open(core.getsockname()[1])
        wire.to_core, wire.to_aircraft = Channel(loss=1), Channel(stalled_until_s=time.monotonic() + 0.5)
        aircraft.sendto(b"lost", relay)
        for packet in b"first", b"second":
            core.sendto(packet, relay)
        assert [aircraft.recv(99), aircraft.recv(99)] == [b"first", b"second"]
        assert time.monotonic() >= wire.to_aircraft.stalled_until_s
        wire.to_core = Channel()
        aircraft.sendto(b"heard", relay)
        assert core.recv(99) == b"heard"


def test_the_seed_chooses_the_site():
    sites = [open_ground_mission("", np.random.default_rng(seed), 4, 60, False).simulator for seed in (1, 1, 2)]
    assert sites[0] == sites[1] != sites[2]


def run(*arguments):
    result = CliRunner().invoke(app, [*arguments, "--json"], catch_exceptions=False)
    return result.exit_code, json.loads(result.stdout)


def test_an_unknown_drill_is_refused():
    status, result = run("drill", "--only", "planner_kiled")
    assert (status, "planner_killed" in result["error"]) == (2, True)


def test_drills_pass_against_real_processes():
    status, result = run("drill", "--seed", "5", "--only", "supervisor_abort", "--only", "link_stall")
    assert [(each["name"], each["shortfalls"]) for each in result["drills"]] == [
        ("link_stall", []),
        ("supervisor_abort", []),
    ]
    assert (status, all(each["passed"] and each["reaction_ms"] > 0 for each in result["drills"])) == (0, True)


def test_a_drill_fails_when_the_aircraft_flies_on(monkeypatch):
    """To the judge, a fault that never happened looks like one that the station ignored."""
    (drill,) = table.choose(["planner_nan"])
    monkeypatch.setattr(table, "DRILLS", [replace(drill, fault=faults.nothing)])
    monkeypatch.setattr(running, "_SETTLING_S", 0)
    status, result = run("drill")
    (verdict,) = result["drills"]
    assert (status, verdict["passed"], verdict["reaction_ms"]) == (1, False, None)
    assert {"The aircraft did not end hovering", "The wire never showed a braking setpoint"} < {*verdict["shortfalls"]}


def test_the_benchmark_times_the_window_and_says_that_it_had_no_browser(monkeypatch):
    monkeypatch.setitem(sys.modules, "playwright.async_api", None)
    status, result = run("bench", "abort", "--presses", "2")
    window, phone, gap = result["results"]
    assert (status, window["name"], window["count"], gap["name"]) == (0, "window", 2, "gap")
    assert window["value"] > 0 and gap["value"] > 0
    assert (phone["value"], "Playwright is not installed" in result["warnings"][0]) == (None, True)
