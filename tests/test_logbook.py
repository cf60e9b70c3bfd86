"""The list of flights, notes, and PX4's own logs."""

import json
from datetime import timedelta

import pytest
import scripted_flight as flight
from pymavlink.dialects.v20 import all as mav

from groundstation import messages as m
from groundstation.logs import exports, logbook, notes, onboard
from groundstation.logs.reader import FlightLog
from groundstation.logs.summary import Ending
from groundstation.mission.photos import from_jpeg
from groundstation.vehicle.reports import MESSAGES, Reports
from planner.errors import InputError


@pytest.fixture(autouse=True)
def _private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


def test_the_logbook_lists_searches_and_follows_its_folder(tmp_path, monkeypatch):
    bridge = flight.write(tmp_path / "a.mcap", flight.script("Straße bridge"))
    mill = flight.write(tmp_path / "b.MCAP", flight.script("Mill"), flight.BEGAN_NS + 3 * 86_400 * 10**9)
    mill.write_bytes(mill.read_bytes()[: mill.stat().st_size // 2])
    flight.write(tmp_path / "never_armed.mcap", [(0, flight.briefing())])
    (tmp_path / "reserved.mcap").touch()
    (tmp_path / "junk.mcap").write_text("not a log")
    (copy := tmp_path / "a_without_location.mcap").write_bytes(bridge.read_bytes())
    book = logbook.read_logbook(tmp_path)
    copy.unlink()
    assert [entry.path for entry in book.entries] == [mill, bridge] and len(book.unreadable) == 1
    assert logbook.totals(book.entries).outcomes == {Ending.ABORTED: 1, Ending.INTERRUPTED: 1}
    assert logbook.totals(book.entries[1:]).flown_m == 32
    assert from_jpeg(logbook.thumbnail(book.entries[0])).mean() == pytest.approx(90, abs=2)
    assert logbook.to_the_same_goal(book.entries[0], book.entries) == book.entries[1:]

    notes.add_note(mill, 4, "Gusty by the weir")
    (tmp_path / "junk.mcap").unlink()
    with monkeypatch.context() as patch:
        patch.setattr(logbook, "FlightLog", None)  # Nothing is opened twice.
        entries = logbook.read_logbook(tmp_path).entries
    day = entries[0].summary.began.astimezone().date()
    searches = [
        ({"text": "STRASSE abort"}, [bridge]), ({"text": "weir"}, [mill]), ({"text": "weir bridge"}, []),
        ({"outcomes": {Ending.ABORTED}}, [bridge]), ({"since": day}, [mill]), ({"text": str(day)}, [mill]),
        ({"until": day - timedelta(1)}, [bridge]), ({"simulated": True}, []),
    ]  # fmt: skip
    for asked, found in searches:
        assert [entry.path for entry in logbook.search(entries, **asked)] == found
    mill.write_bytes(bridge.read_bytes())
    bridge.unlink()
    assert [entry.summary.name for entry in logbook.read_logbook(tmp_path).entries] == ["Straße bridge"]


def test_notes_lie_beside_the_log_and_bad_ones_are_never_written_over(tmp_path):
    (log := tmp_path / "a.mcap").write_bytes(b"the log")
    notes.add_note(log, 9, "later")
    first, later = notes.add_note(log, 2, "  first\nof two lines 🚁 ")
    assert (first.text, notes.read_notes(log), notes.remove_note(log, first)) == (
        "first\nof two lines 🚁", [first, later], [later],
    )  # fmt: skip
    file = notes.notes_file(log)
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert notes.read_notes(log) == [later]
    file.write_text('{"notes": [')
    with pytest.raises(InputError, match="cannot be read"):
        notes.add_note(log, 1, "more")
    assert (file.read_text(), log.read_bytes()) == ('{"notes": [', b"the log")


def tlog_messages(path):
    data, parser, start = path.read_bytes(), mav.MAVLink(None), 0
    while start < len(data):
        end = start + 8 + data[start + 9] + (12 if data[start + 8] == 0xFD else 8)
        message = parser.decode(bytearray(data[start + 8 : end]))
        if not isinstance(message, mav.MAVLink_unknown):
            yield int.from_bytes(data[start : start + 8]) / 1e6, message
        start = end


def recorded_from(tlog, path, with_mavlink=True):
    """Real PX4's messages, as the station would have logged them."""

    def timed():
        reports, first_s = Reports(), None
        yield 0, flight.briefing()
        for time_s, message in tlog_messages(tlog):
            first_s, name, fields = first_s or time_s, message.get_type(), message.to_dict()
            if with_mavlink:
                ids = message.get_srcSystem(), message.get_srcComponent()
                yield time_s - first_s, m.Mavlink(name, *ids, ids[0] != 1, json.dumps(fields).replace("NaN", "null"))
            if message.get_srcSystem() == 1 and name in MESSAGES:
                reports.add(name, fields, time_s)
                if name == "LOCAL_POSITION_NED" and (telemetry := reports.telemetry(time_s)):
                    yield time_s - first_s, telemetry

    return FlightLog(flight.write(path, timed()))


@pytest.mark.parametrize("with_mavlink", [True, False])
def test_px4s_own_log_is_aligned_and_another_flights_is_refused(samples, tmp_path, with_mavlink):
    with recorded_from(samples / "px4/flight.tlog", tmp_path / "a.mcap", with_mavlink) as log:
        for other in samples.glob("flightlogs/*.ulg"):
            with pytest.raises(InputError, match="from another flight"):
                onboard.attach(log, other)
        with pytest.raises(InputError, match="cannot be read as a PX4 log"):
            onboard.attach(log, log.path)
        assert onboard.attached(log) is None
        onboard.attach(log, samples / "px4/flight.ulg")
        px4 = onboard.attached(log)
        assert px4.offset_s == pytest.approx(-11.43, abs=0.05) and "vehicle_local_position.x" in px4.names
        times_s, north_m = px4.series("vehicle_local_position.x")
        assert north_m[times_s.searchsorted(25)] == pytest.approx(log.stream(m.Telemetry).at(25).pose.north_m, abs=0.4)
    # The same aircraft, from the same spot, at about the same time since it was switched on.
    with (
        recorded_from(samples / "px4/loss_land.tlog", tmp_path / "b.mcap", with_mavlink) as log,
        pytest.raises(InputError, match="from another flight"),
    ):
        onboard.align(log, samples / "px4/flight.ulg")


def test_real_px4_traffic_comes_back_out_of_a_tlog_export_and_its_places_do_not(samples, tmp_path):
    original = [message for _, message in tlog_messages(samples / "px4/fence.tlog")]
    with recorded_from(samples / "px4/fence.tlog", tmp_path / "a.mcap") as log:
        assert exports.export(log, tmp_path / "a.tlog", "tlog") == []
        exports.export(log, tmp_path / "b.tlog", "tlog", without_location=True)
    assert [str(message) for _, message in tlog_messages(tmp_path / "a.tlog")] == list(map(str, original))
    north_deg = next(each.lat for each in original if each.get_type() == "GLOBAL_POSITION_INT") / 1e7

    def places(messages):
        numbers = (
            (each, value) for each in messages for value in each.to_dict().values() if isinstance(value, int | float)
        )
        return {each.get_type() for each, value in numbers if abs(value / 1e7 - north_deg) < 0.001}

    shared = [message for _, message in tlog_messages(tmp_path / "b.tlog")]
    assert places(original) >= {"GLOBAL_POSITION_INT", "HOME_POSITION", "MISSION_ITEM_INT"}
    assert places(shared) == set() and len(shared) > len(original) / 2
