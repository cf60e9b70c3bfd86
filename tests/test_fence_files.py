import io
import json
import math
import sqlite3
import subprocess
import sys
import zipfile

import numpy as np
import pymap3d
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from typer.testing import CliRunner

from groundstation.cli.main import app
from groundstation.flight.airspace import Airspace
from groundstation.mission.fences.fitting import with_file
from groundstation.mission.fences.reading import read_fence
from groundstation.mission.globe import Projection, parse_place
from groundstation.mission.schema import Fence, Goal, Mission
from planner.errors import InputError
from planner.interface import Pose

FIELD = 47.4, 8.5


def square(half_deg, latitude=FIELD[0], longitude=FIELD[1]):
    corners = [(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]
    return [[(longitude + x * half_deg + 180) % 360 - 180, latitude + y * half_deg] for x, y in corners]


def feature(*rings, **properties):
    return {"type": "Feature", "properties": properties, "geometry": {"type": "Polygon", "coordinates": rings}}


def placemark(name, ring, inside=""):
    corners = " ".join(f"{x}, {y}" for x, y in ring)
    shape = f"<Polygon><outerBoundaryIs><LinearRing><coordinates>{corners}</coordinates></LinearRing></outerBoundaryIs>"
    return f"<Placemark><name>{name}</name>{inside}{shape}</Polygon></Placemark>"


def zipped(**files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(f"{name}.kml", text)
    return buffer.getvalue()


def check(path, *options, status=0):
    result = CliRunner().invoke(app, ["check", str(path), *options, "--json"], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return json.loads(result.stdout)


def flight_allows(fence, place):
    mission = Mission(goals=[Goal(photo="")], fence=Fence.model_validate(fence.model_dump()))
    return Airspace(mission, Pose(0, 0, 0), place).is_over_allowed_ground(Pose(0, 0, 0))


@pytest.fixture
def write(tmp_path):
    def write(content, name="fence.geojson"):
        if isinstance(content, list):
            content = {"type": "FeatureCollection", "features": content}
        text = json.dumps(content) if isinstance(content, dict) else content
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("name", "at", "allowed"),
    [
        ("circle_and_polygon.plan", "-35.363262,149.165237", True),
        ("circle_and_polygon.plan", "-35.3650,149.1640", False),
        ("circle_and_polygon.plan", "-35.3580,149.1550", False),
        ("polygon_with_hole.kml", "37.8193,-122.3659", False),
        ("polygon_with_hole.kml", "37.81891,-122.366245", True),
        ("polygon_with_hole.kml", "37.8180,-122.3659", False),
        ("swiss_zones_ed318.geojson", "47.3977,8.5456", True),
        ("swiss_zones_ed318.geojson", "46.9517,7.4622", False),
        ("polygon.geojson", "0.5,100.5", True),
        ("polygon.geojson", "0.5,99.5", False),
    ],
)
def test_check_and_the_flight_agree_on_the_samples(samples, name, at, allowed):
    assert check(samples / "fences" / name, "--at", at)["allowed"] is allowed
    fence, _ = with_file(Fence(), read_fence(samples / "fences" / name))
    assert flight_allows(fence, parse_place(at)) is allowed


def test_the_samples_are_read_as_their_sources_say(samples):
    folder = samples / "fences"
    polygon, circle = check(folder / "circle_and_polygon.plan")["keep_in"]
    assert (polygon["corners"], round(circle["radius_m"], 1)) == (4, 463.7)
    assert "holds no fence" in check(folder / "no_fence.plan", status=2)["error"]
    (box,) = check(folder / "polygon_with_hole.kml")["keep_in"]
    assert (box["corners"], box["holes"], "ceiling_m" in box) == (4, 1, False)
    swiss = check(folder / "swiss_zones_ed318.geojson")
    assert [(zone["corners"], zone["floor_m"]) for zone in swiss["keep_out"]] == [(27, 60), (17, 0), (8, 0)]
    assert (swiss["keep_in"], swiss["keep_out"][1]["name"]) == ([], "Protected natural object Langmatt")
    assert "111 km wide" in check(folder / "polygon.geojson")["warnings"][0]


def test_a_plans_shapes_keep_their_meaning_under_any_file_name(write):
    def plan(*inclusions):
        circles = [
            {"circle": {"center": [FIELD[0] + index, FIELD[1]], "radius": 50}, **inclusion}
            for index, inclusion in enumerate(inclusions)
        ]
        return write({"fileType": "Plan", "geoFence": {"circles": circles}}, "plan.json")

    assert read_fence(plan({"inclusion": False})).objections(FIELD) == ["inside keep-out 'zone 1'"]
    assert read_fence(plan({"inclusion": "false"})).objections(FIELD)
    assert read_fence(plan({"inclusion": True}, {"inclusion": True})).objections(FIELD) == ["outside keep-in 'zone 2'"]
    with pytest.raises(InputError, match="lacks inclusion"):
        read_fence(plan({}))


def test_kmz_folders_names_and_descriptions_count(write):
    field = placemark("Field", square(0.002), "<description>Ceiling: 100 ft</description>")
    rest = f"<Folder><name>No-fly zones</name>{placemark('Barn', square(0.0002))}</Folder>"
    mast = "<Placemark><name>Mast</name><Point><coordinates>8.5,47.4</coordinates></Point></Placemark>"
    file = read_fence(write(zipped(doc=f"<kml>{field}</kml>", more=f"\n<kml>{rest}{mast}</kml>"), "site.KMZ"))
    assert (file.objections(FIELD), file.objections((47.401, 8.5))) == (["inside keep-out 'Barn'"], [])
    fence, told = with_file(Fence(), file)
    assert fence.ceiling_m == pytest.approx(30.48)
    assert "Left out: 'Mast', a point" in told[0]


@pytest.mark.parametrize(
    ("properties", "ceiling_m"),
    [
        ({"ceiling_m": 30}, 30), ({"maxAltitudeFt": "100"}, 30.48), ({"CEILING": 100, "UNIT": "Feet"}, 30.48),
        ({"max_height": "100'"}, 30.48), ({"upper": 40, "upperReference": "AGL", "lowerReference": "AMSL"}, 40),
        ({"ceiling": 400}, 50), ({"max_alt": "30 m AMSL"}, None), ({"ceiling": "1,200"}, None), ({"height": 20}, None),
        ({"max_alt": 30, "altitude_reference": "WGS84"}, None),
    ],
)  # fmt: skip
def test_a_height_limit_tightens_the_fence_or_is_reported(write, properties, ceiling_m):
    fence, told = with_file(Fence(), read_fence(write([feature(square(0.002), **properties)])))
    assert fence.ceiling_m == pytest.approx(ceiling_m or 50)
    assert ("read as" if ceiling_m else "NOT applied") in " ".join(told)


def test_an_unmarked_shape_inside_another_is_not_guessed_at(write):
    path = write([feature(square(0.002), name="Field"), feature(square(0.0002), name="Barn")])
    assert "'Barn' lies inside 'Field'" in check(path, status=2)["error"]
    assert len(check(path, "--unmarked", "keep-out")["keep_out"]) == 2


def test_of_separate_fields_a_mission_takes_the_one_at_hand(write):
    file = read_fence(write([feature(square(0.002)), feature(square(0.002, 48))]))
    assert not file.objections(FIELD) and not file.objections((48, 8.5)) and file.objections((47.7, 8.5))
    assert flight_allows(with_file(Fence(), file, FIELD)[0], FIELD)
    with pytest.raises(InputError, match="several flying areas"):
        with_file(Fence(), file)


def test_of_a_countrys_zones_those_left_out_are_counted(write):
    file = read_fence(write([feature(square(0.002, 47.4 + n / 20), type="PROHIBITED") for n in range(80)]))
    with pytest.raises(InputError, match="80 keep-out zones"):
        with_file(Fence(), file)
    fence, told = with_file(Fence(), file, FIELD)
    assert (len(fence.keep_out), flight_allows(fence, FIELD)) == (4, False)
    assert "Left out: 76" in told[0]


def test_circles_holes_and_the_date_line(write):
    circle = feature(type="PROHIBITED") | {
        "geometry": {"type": "Point", "coordinates": [8.5, 47.4], "extent": {"subType": "Circle", "radius": 20_000}}
    }
    ring = feature(square(0.01, -17, 180), square(0.002, -17, 180), name="keep out")
    file = read_fence(write([circle, ring]))
    fence, _ = with_file(Fence(), file)
    for place, allowed in [
        ((47.579, 8.5), False), ((47.581, 8.5), True), ((-17, 179.999), True), ((-17, -179.995), False),
        ((-17, 179.995), False), ((-17, 0), True),
    ]:  # fmt: skip
        assert (not file.objections(place), flight_allows(fence, place)) == (allowed, allowed)


@given(st.integers(0, 1000), st.sampled_from(["keep in", "keep out"]))
def test_fitting_an_intricate_zone_never_allows_more(tmp_path_factory, seed, role):
    random, turn = np.random.default_rng(seed), np.linspace(0, math.tau, 260, endpoint=False)
    reach = 0.003 * (1 + 0.2 * np.sin(random.integers(2, 9) * turn) + random.uniform(0, 0.01, 260))
    ring = np.column_stack([8.5 + reach * np.cos(turn), 47.4 + reach * np.sin(turn)]).tolist()
    (path := tmp_path_factory.getbasetemp() / "intricate.json").write_text(json.dumps(feature(ring, name=role)))
    file = read_fence(path)
    fence, told = with_file(Fence(), file)
    (zone,), (shape,) = fence.keep_in + fence.keep_out, file.keep_in + file.keep_out
    fitted = shapely.Polygon(np.array(zone.corners_deg)[:, ::-1])
    assert shape.area.covers(fitted) if role == "keep in" else fitted.covers(shape.area)
    assert fitted.area == pytest.approx(shape.area.area, rel=0.05)
    assert "fewer corners" in told[0]


@given(st.floats(-70, 70), st.floats(-180, 180), st.floats(-1000, 1000), st.floats(-1000, 1000))
def test_the_maps_metres_are_the_flights_metres(latitude, longitude, east_m, north_m):
    projection = Projection((latitude, longitude))
    place = projection.place(east_m, north_m)
    assert projection.east_north(place) == pytest.approx((east_m, north_m), abs=1e-3)
    assert pymap3d.geodetic2enu(*place, 0, latitude, longitude, 0)[:2] == pytest.approx((east_m, north_m), abs=0.5)


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (feature([[0, 0], [1, 1], [1, 0], [0, 1]]), "a.json", "sides of 'zone 1' cross"),
        (feature([[47, 120], [48, 120], [48, 121]]), "a.json", "may be swapped"),
        (feature(square(1)) | {"crs": {"properties": {"name": "EPSG:2056"}}}, "a.json", "WGS 84"),
        ('{"type": "Polygon", "type": "Point"}', "a.json", "twice"),
        ('{"type": "Polygon",}', "a.json", "remove the comma"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><kml>&b;</kml>', "a.kml", "entities"),
        (f"<kml>{placemark('a', square(1)).replace('.', ',')}</kml>", "a.kml", "point for decimals"),
        (zipped(doc="<kml/>")[:-9], "a.kmz", "not a whole KMZ"),
        ("not a database" * 20, "a.mbtiles", "is not MBTiles"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_faulty_file_is_refused_with_its_cause(write, content, name, cause):
    assert cause in check(write(content, name), status=2)["error"]


_JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.floats()
    | st.integers(-99, 99)
    | st.sampled_from(["Polygon", "Feature", "Point", ""]),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(
            st.sampled_from(["type", "coordinates", "geometry", "properties", "geoFence", "circles"]), inner
        )
    ),
)


@given(_JSON, st.sampled_from(["coordinates", "layer", "extent", "properties", "crs", "name"]))
def test_no_value_in_the_wrong_place_crashes_the_reader(tmp_path_factory, value, key):
    path = tmp_path_factory.getbasetemp() / "odd.json"
    for document in value, feature(square(0.01))["geometry"] | {key: value}, feature(square(0.01), **{key: value}):
        path.write_text(json.dumps(document))
        try:
            assert read_fence(path).keep_in
        except InputError as error:
            assert "cannot be used" in str(error)


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
def test_oversized_files_are_refused_within_a_memory_cap(write):
    files = [
        write("[" * 200_000, "deep.json"),
        write("[" + "[]," * 9_000_000 + "[]]", "wide.json"),
        write("<a>" * 1_000_000, "deep.kml"),
        write("<kml>" + "<a/>" * 600_000, "wide.kml"),
        write(placemark("a", []).replace("<coordinates>", "<coordinates>" + "11 " * 9_000_000), "long.kml"),
        write(zipped(doc=" " * 40_000_000), "bomb.kmz"),
        huge := write("", "huge.plan"),
    ]
    with huge.open("wb") as file:
        file.truncate(20 * 10**9)
    code = """if True:
        import pathlib, resource, sys, psutil
        from groundstation.mission.fences.reading import InputError, read_fence
        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 400_000_000, -1))
        for name in sys.argv[1:]:
            try: read_fence(pathlib.Path(name))
            except InputError: print("refused")
    """
    result = subprocess.run([sys.executable, "-c", code, *files], capture_output=True, text=True)
    assert result.stdout.split() == ["refused"] * len(files), result.stderr


def test_the_sample_map_is_read_as_its_source_says(samples):
    facts = check(samples / "maps" / "plain_3.mbtiles", "--at", "47.3977° N, 8.5456° E")
    assert [facts[key] for key in ("kind", "format", "tiles", "min_zoom", "max_zoom")] == ["map", "png", 2621, 4, 8]
    assert facts["bounds"] == pytest.approx([-12.48, 34.60, 42.54, 71.52], abs=0.01)
    assert facts["tile"] == {"zoom": 8, "x": 134, "y": 89}
    assert "needs about 17" in facts["warnings"][0]
    assert not check(samples / "maps" / "plain_3.mbtiles", "--at", "37.8,-122.4")["covered"]


def test_maps_are_judged_by_their_tiles(tmp_path, monkeypatch):
    def tiles(name, query):
        with sqlite3.connect(tmp_path / name) as database:
            database.execute(f"CREATE VIEW tiles (zoom_level, tile_column, tile_row, tile_data) AS {query}")
        return tmp_path / name

    Image.new("RGB", (512, 512)).save(jpeg := io.BytesIO(), "JPEG")
    facts = check(tiles("my map #1.MBTiles", f"SELECT 1, 1, 1, x'{jpeg.getvalue().hex()}'"))
    assert (facts["format"], facts["bounds"]) == ("jpeg", pytest.approx([0, 0, 180, 85.05], abs=0.01))
    assert "vector tiles" in check(tiles("vector.mbtiles", "SELECT 1, 1, 1, x'1f8b08'"), status=2)["error"]
    monkeypatch.setattr("groundstation.mission.maps._OPENING_S", 0.05)
    endless = "WITH RECURSIVE n(i) AS (SELECT 99 UNION ALL SELECT i + 1 FROM n) SELECT i, i, i, i FROM n"
    assert "too long" in check(tiles("endless.mbtiles", endless), status=2)["error"]


def test_check_reports_every_goal_and_its_field_of_view(write, example_mission, tmp_path):
    Image.new("RGB", (640, 480)).save(tmp_path / "blank.png")
    photo = example_mission.with_name("town.jpg").as_posix()
    goals = f'[[goals]]\nphoto = "{photo}"\nhorizontal_fov_deg = 70\n[[goals]]\nphoto = "blank.png"'
    facts = check(write(goals, "two.toml"))
    assert [goal["horizontal_fov_deg"] for goal in facts["goals"]] == [70, None]
    assert facts["warnings"][0].startswith("Goal 2 (blank.png): ")
