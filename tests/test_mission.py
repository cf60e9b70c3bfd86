import shutil

import numpy as np
import pytest
from PIL import Image

from groundstation.flight.airspace import Airspace
from groundstation.logs.places import reserve_log
from groundstation.mission.files import read_mission
from groundstation.mission.photos import read_photo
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
        pytest.param("a = " + "[" * 100_000, "not valid TOML", id="deep"),
        pytest.param("#" * 2_000_000, "larger than", id="huge"),
    ],
)
def test_a_bad_mission_names_its_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_every_orientation_comes_upright(samples):
    upright, *others = (read_photo(samples / "photos" / f"Landscape_{number}.jpg") for number in range(1, 9))
    for photo in others:
        assert photo.size == (1800, 1200)
        assert np.abs(photo.pixels.astype(int) - upright.pixels).mean() < 5


def test_phone_photos_and_odd_colour_modes(samples):
    def photo(name):
        return read_photo(samples / "photos" / name)

    assert photo("arrow.heic").size == (3024, 4032)
    assert photo("IMG_5195.HEIC").latitude_longitude == pytest.approx((39.051344, -94.288772), abs=1e-5)
    assert photo("flower.webp").latitude_longitude is None
    assert photo("L_16__128x128.png").pixels.mean() == pytest.approx(127.5, abs=1)
    assert photo("pil_sample_cmyk.jpg").pixels[0, 0] == pytest.approx((255, 13, 25), abs=5)
    assert "too small" in photo("RGBA_16__128x128.png").warnings[0]


def test_bad_photos(tmp_path, example_mission):
    path = tmp_path / "photo.png"
    for prepare, cause in [
        (lambda: None, "No such file"),
        (lambda: shutil.copy(example_mission, path), "not a JPEG"),
        (lambda: path.write_bytes(example_mission.with_suffix(".jpg").read_bytes()[:9000]), "truncated"),
        (lambda: Image.new("1", (12_000, 11_000)).save(path), "megapixels"),
        (lambda: Image.new("RGB", (2, 900)).save(path), "strip"),
    ]:
        prepare()
        with pytest.raises(InputError, match=cause):
            read_photo(path)
    Image.new("RGB", (640, 480), "grey").save(path)
    assert "blank" in read_photo(path).warnings[0]


def test_a_log_never_replaces_a_file(tmp_path):
    reserve_log(tmp_path / "new" / "flight.mcap").write_bytes(b"yesterday")
    with pytest.raises(InputError, match="already exists"):
        reserve_log(tmp_path / "new" / "flight.mcap")
    assert (tmp_path / "new" / "flight.mcap").read_bytes() == b"yesterday"
