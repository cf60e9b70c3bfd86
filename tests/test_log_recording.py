"""One file for each flight, with the minute before it."""

import gc
import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import scripted_flight as flight
from typer.testing import CliRunner

from groundstation import messages as m
from groundstation.cli.main import app
from groundstation.logs import recorder
from groundstation.logs.flights import FlightFiles
from groundstation.logs.places import logbook_folder, logs_of_run, reserve_log
from groundstation.logs.reader import FlightLog
from groundstation.logs.recorder import Recorder
from groundstation.logs.summary import Ending
from groundstation.mission.schema import Camera
from planner.errors import InputError
from planner.interface import Pose


def run(path, length_s, flights=(), extra=(), phase=m.Phase.NAVIGATING, briefing=None, end=FlightFiles.close):
    """A second at a time. Each flight is a range of seconds."""
    files = FlightFiles(path)
    files.add(flight.BEGAN_NS, briefing or flight.briefing())
    for time_s in range(length_s):
        armed = any(time_s in each for each in flights)
        state = flight.status(phase if armed else m.Phase.ON_GROUND)
        for message in (flight.telemetry(time_s, Pose(time_s, 0, 0), armed=armed), state, *dict(extra).get(time_s, ())):
            files.add(flight.BEGAN_NS + time_s * 10**9, message)
    end(files)
    return files


def until(holds):
    deadline_s = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline_s
        time.sleep(0.02)


def test_each_flight_gets_a_file_with_its_minute_and_what_still_stands(tmp_path, monkeypatch):
    monkeypatch.setattr("groundstation.logs.flights.logbook_folder", tmp_path.resolve)
    override = m.Reply(action=m.Action.OVERRIDE, check="battery_low", refusal=None)
    photo = m.Snapshot(goal=0, jpeg=flight.PHOTO)
    extra = {3: [m.PlannerReady(model_sha256="abc", trained_in_simulator=False), override], 210: [photo, photo]}
    (tmp_path / "flight_2.mcap").write_bytes(b"yesterday")
    os.utime(tmp_path / "flight_2.mcap", (0, 0))
    run(reserve_log(tmp_path / "flight.mcap"), 600, [range(200, 230), range(400, 420), range(422, 430)], extra)
    spans = {"flight": (122, 235), "flight_3": (291, 422), "flight_4": (420, 435)}
    for name, span in spans.items():
        with FlightLog(tmp_path / f"{name}.mcap") as log:
            seconds = log.stream(m.Telemetry).columns("north_m")[0]
            assert (seconds[0], seconds[-1]) == pytest.approx(span, abs=1)
            assert (log.verify(), log.summary.model_sha256, log.briefing.log) == (None, "abc", str(log.path))
            assert (override in log.stream(m.Reply)) == (name == "flight")
    assert (tmp_path / "flight_2.mcap").read_bytes() == b"yesterday" and not list(tmp_path.glob("*.part"))
    assert [each.stem for each in logs_of_run(tmp_path / "flight.mcap")] == list(spans)
    assert {each.name: each.read_bytes() for each in tmp_path.glob("*.jpg")} == dict.fromkeys(
        ("flight_goal1.jpg", "flight_goal1_2.jpg"), flight.PHOTO
    )


@pytest.mark.parametrize("flights", [[range(150, 151)], [range(5, 10), range(150, 151)], []])
def test_a_kill_at_start_or_before_it_loses_nothing_of_the_last_minute(tmp_path, monkeypatch, flights):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    files = run(first := reserve_log(None), 151, flights, end=FlightFiles.flush)
    spans = []
    for path in logs_of_run(first)[-1:] if flights else logbook_folder().iterdir():
        with FlightLog(path) as log:
            spans.append(tuple(log.stream(m.Telemetry).columns("north_m")[0][[0, -1]]))
    files.close()
    assert 150 - 122 <= min(spans)[0] <= 150 - 60 and min(spans)[1] == 150


def test_a_run_that_never_arms_leaves_only_a_file_that_was_asked_for(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    run(reserve_log(None), 100)
    assert list(logbook_folder().iterdir()) == []
    run(reserve_log(tmp_path / "named.mcap"), 100)
    with FlightLog(tmp_path / "named.mcap") as log:
        assert (log.summary.outcome, log.length_s, log.damage) == (Ending.NEVER_ARMED, 99, None)


def test_the_demos_window_names_every_flights_log_and_keeps_the_name_to_the_demo(tmp_path, monkeypatch):
    def run_window(_place, _begin, log_of_the_next_mission):
        gc.enable()
        assert log_of_the_next_mission is None
        run(tmp_path / "a.mcap", 30, [range(2, 5), range(20, 25)])
        return [tmp_path / "a.mcap"]

    monkeypatch.setenv("DISPLAY", ":unused")
    monkeypatch.setitem(sys.modules, "groundstation.ui.app", SimpleNamespace(run_window=run_window))
    result = CliRunner().invoke(app, ["demo", "--log", str(tmp_path / "a.mcap")], catch_exceptions=False)
    assert [Path(line.split(" is ")[1]).name for line in result.stderr.splitlines()] == ["a.mcap", "a_2.mcap"]


def test_a_shadow_flight_is_recorded_and_no_secret_is(tmp_path):
    url = "rtsp://admin:hunter2@10.0.0.2/live?key=hunter2"
    briefing = flight.briefing(camera=Camera(url=url)).model_copy(update={"shadow": True})
    secrets = [m.Invitation(page_url="hunter2", pairing_code="hunter2"), m.CameraAddress(url=url)]
    run(reserve_log(tmp_path / "a.mcap"), 30, [range(5, 20)], {2: secrets, 9: secrets}, m.Phase.RELEASED, briefing)
    with FlightLog(tmp_path / "a.mcap") as log:
        assert (log.summary.outcome, log.summary.duration_s) == (Ending.SHADOW, 15)
        assert not any("hunter2" in message.model_dump_json() for _, message in log.messages())


def test_a_stuck_disk_holds_nobody_up_and_is_reported(tmp_path, monkeypatch):
    freed = threading.Event()
    monkeypatch.setattr(FlightFiles, "add", lambda *_: freed.wait())
    monkeypatch.setattr(recorder, "_MAX_WAITING", 100)
    recording = Recorder(reserve_log(tmp_path / "a.mcap"))
    for _ in range(200):
        recording.record(flight.status(m.Phase.NAVIGATING))
    assert recording.failed
    freed.set()
    recording.close()


_UNTIL_IT_FAILS = """
import pathlib, resource, sys, time
import scripted_flight as flight
from groundstation.logs.recorder import Recorder
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]),) * 2)
recorder = Recorder(pathlib.Path(sys.argv[1]))
for time_s, message in flight.script():
    recorder.record(message)
    time.sleep(0.3 * (time_s == 10))
while not recorder.failed:
    time.sleep(0.05)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it has no limit on a file's size")
@pytest.mark.parametrize("fate", ["killed", "full disk"])
def test_what_was_recorded_outlives_the_process(tmp_path, fate):
    path = reserve_log(tmp_path / "a.mcap")

    def heard():
        try:
            with FlightLog(path) as log:
                return len(log.stream(m.Telemetry))
        except InputError:
            return 0

    command = [sys.executable, "-B", "-c", _UNTIL_IT_FAILS, path, str(10**9 if fate == "killed" else 60_000)]
    process = subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(Path(__file__).parent)})
    try:
        until(lambda: heard() == 300 if fate == "killed" else process.poll() == 0)
    finally:
        process.kill()
        process.wait()
    with FlightLog(path) as log:
        assert log.summary.damaged and log.summary.last_seen
