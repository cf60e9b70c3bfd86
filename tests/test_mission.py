import json

import pytest
from typer.testing import CliRunner

from groundstation.cli.main import app
from groundstation.flight.airspace import Airspace
from groundstation.logs.places import reserve_log
from groundstation.mission.files import read_mission
from planner.errors import InputError
from planner.interface import Pose

GOAL = '[[goals]]\nphoto = "goal.jpg"\n'


@pytest.fixture
def read(tmp_path):
    def write_and_read(content):
        (tmp_path / "trip.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_mission(tmp_path / "trip.toml")

    return write_and_read


def test_defaults_are_cautious(read, tmp_path):
    mission = read(GOAL)
    assert (mission.name, mission.goals[0].photo) == ("trip", tmp_path / "goal.jpg")
    assert (mission.flight.speed_m_s, mission.vehicle.simulated) == (2, False)
    airspace = Airspace(mission, Pose(0, 0, 0))
    inside = [
        airspace.contains(Pose(north, 0, -height)) for north, height in [(99, 4), (99, 49), (101, 9), (0, 2), (0, 51)]
    ]
    assert inside == [True, True, False, False, False]


@pytest.mark.parametrize(
    "as_typed",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("[fence]", "[Fence]").replace("radius_m", "RADIUS_M"),
        lambda text: text.replace('"flight"', '"Flight"').replace('"auto"', '"Auto "'),
        lambda text: text.replace("format = 1", 'format = "1"'),
        lambda text: text.replace('"town.jpg"', r"'.\town.jpg'"),
    ],
)
def test_ways_of_typing_give_the_same_mission(read, example_mission, as_typed):
    text = example_mission.read_text()
    assert as_typed(text) != text
    assert read(as_typed(text)) == read(text)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "goals: Field required"),
        (GOAL + "[fence]\nradius = 30", "fence.radius is not a known key. Did you mean radius_m"),
        (GOAL + 'foto = "x"', "goals.foto is not a known key. Did you mean photo"),
        (GOAL + "[flight]\nspeed_m_s = nan", "flight.speed_m_s: .*finite"),
        (GOAL + "[flight]\nspeed_m_s = 30", "flight.speed_m_s: .*less than or equal to 5"),
        (GOAL + "[flight]\ntakeoff_height_m = 60", "inside the fence's floor"),
        (GOAL + "[flight]\nspeed_m_s = 2,5", "not valid TOML.*line 4"),
        (GOAL + "[fence]\nfloor_m = 3\nFloor_m = 9", "twice"),
        (GOAL + '[camera]\nurl = "rtp://127.0.0.1:99999"', "camera.url: .*port"),
        ("format = 2\n" + GOAL, "format"),
        (GOAL.encode("utf-16"), "not UTF-8"),
        (GOAL + "[flight]\nradius_m = 30", r"flight.radius_m is not a known key. It belongs under \[fence\]"),
        (GOAL + "[flight]\nspeed = 3", "Did you mean speed_m_s"),
        (GOAL + '[flight]\non_arrival = "retrun"', 'flight.on_arrival: .*Did you mean "return"'),
        (GOAL + "[flight]\non_arrival = land", "on_arrival = land\nPut text between quotes"),
        (GOAL + "[flight]\nspeed_m_s = 3 m/s", "Write the number alone"),
        (GOAL + "[vehicle]\nsimulated = True", "in small letters"),
        ('[[goals]]\nphoto = "C:\\Users\\me.jpg"', "between single quotes"),
        ('[goals]\nphoto = "goal.jpg"', "double brackets"),
        (GOAL + GOAL + "crop = [0.9, 0, 0.1, 1]", r"goals.crop: give \[left.*Number 2"),
        ('[[goals]]\nphoto = "a\\u0000"', "not a usable path"),
        pytest.param("a" + ".a" * 400_000 + " = 1", "dotted parts", id="long key"),
        pytest.param("a = " + "9" * 100_000, "digits", id="long number"),
        pytest.param("a = " + "[" * 100_000, "not valid TOML", id="deep"),
        pytest.param("#" * 2_000_000, "larger than", id="huge"),
    ],
)
def test_a_bad_mission_names_its_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("typed", "status"),
    [
        ('[camera]\nurl = "rtsp://admin:hunter2@10.0.0.2/live?key=hunter2"', 0),
        ("[camera]\nurl = rtsp://admin:hunter2@10.0.0.2/live", 2),
        ("[camera]\nURL: admin:hunter2@10.0.0.2", 2),
        ('camera = {url = "http://10.0.0.2/?key=hunter2}', 2),
        ("[camera]\npassword = hunter2", 2),
        ("[planner]\nlaptop = hunter2", 2),
    ],
)
def test_check_shows_no_password_and_no_escape_code(tmp_path, example_mission, typed, status):
    goal = f"goals = [{{photo = '{example_mission.with_suffix('.jpg')}'}}]"
    (file := tmp_path / "\x1b[2J.toml").write_text(f"{goal}\n{typed}")
    for options in [], ["--json"]:
        result = CliRunner().invoke(app, ["check", str(file), *options], catch_exceptions=False)
        assert result.exit_code == status and "hunter2" not in result.output and "\x1b[2J" not in result.output


def test_check_warns_of_a_missing_model(tmp_path, example_mission):
    (file := tmp_path / "a.toml").write_text(
        f"planner.model = 'gone.pt'\n[[goals]]\nphoto = '{example_mission.with_suffix('.jpg')}'"
    )
    (warning,) = json.loads(CliRunner().invoke(app, ["check", str(file), "--json"]).stdout)["warnings"]
    assert "gone.pt is not on this laptop" in warning


def test_a_photo_is_found_in_another_letter_case(read, tmp_path):
    (tmp_path / "GOAL.JPG").touch()
    assert read(GOAL).goals[0].photo.exists()


def test_a_log_never_replaces_a_file(tmp_path):
    reserve_log(tmp_path / "new" / "flight.mcap").write_bytes(b"yesterday")
    with pytest.raises(InputError, match="already exists"):
        reserve_log(tmp_path / "new" / "flight.mcap")
    assert (tmp_path / "new" / "flight.mcap").read_bytes() == b"yesterday"
