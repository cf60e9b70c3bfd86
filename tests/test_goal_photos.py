import math
import os
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from groundstation.mission.framing import frame
from groundstation.mission.goals import read_goal
from groundstation.mission.library import Library
from groundstation.mission.photos import MAX_PHOTO_BYTES, read_photo, to_jpeg
from groundstation.mission.schema import Goal
from groundstation.mission.tags import Scene, with_note
from planner.errors import InputError
from planner.interface import Lens, Pose


@pytest.fixture
def town_photo(example_mission):
    return example_mission.with_suffix(".jpg")


def test_every_orientation_comes_upright(samples):
    upright, *others = (read_photo(samples / "photos" / f"Landscape_{number}.jpg") for number in range(1, 9))
    for photo in others:
        assert photo.size == (1800, 1200)
        assert np.abs(photo.pixels.astype(int) - upright.pixels).mean() < 5


def test_phone_photos_and_odd_colour_modes(samples):
    def photo(name):
        return read_photo(samples / "photos" / name)

    assert photo("arrow.heic").size == (3024, 4032)
    assert photo("IMG_5195.HEIC").tags.latitude_longitude == pytest.approx((39.051344, -94.288772), abs=1e-5)
    assert photo("flower.webp").tags.latitude_longitude is None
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
        (lambda: path.write_bytes(b"\xff\xd8\xff\xe0\0\2" + bytes(10**6)), "damaged"),
        (lambda: (path.write_bytes(b"RIFF\0\0\0\x10WEBPVP8L"), os.truncate(path, 10**8 + 1)), "100 MB at most"),
        (lambda: os.truncate(path, MAX_PHOTO_BYTES + 1), "larger than"),
    ]:
        prepare()
        with pytest.raises(InputError, match=cause):
            read_photo(path)
    Image.new("RGB", (640, 480), "grey").save(path)
    assert "blank" in read_photo(path).warnings[0]


def test_only_featureless_photos_are_flagged(tmp_path, samples, town_photo):
    rng = np.random.default_rng(0)
    sky = np.linspace(90, 220, 960)[:, None, None] + rng.normal(0, 5, (960, 1280, 3))
    Image.fromarray(sky.astype(np.uint8)).save(tmp_path / "sky.jpg")
    assert "featureless" in read_photo(tmp_path / "sky.jpg").warnings[0]
    for path in (town_photo, samples / "street" / "07.jpg", samples / "aerial" / "DJI_0020.JPG"):
        assert read_photo(path).warnings == []


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tiff", ".heic"])
def test_each_format_is_turned_once(tmp_path, suffix):
    upright = np.zeros((64, 96, 3), np.uint8)
    upright[:32, :48] = 255
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(upright)).save(tmp_path / f"a{suffix}", exif=exif.tobytes())
    photo = read_photo(tmp_path / f"a{suffix}")
    assert photo.size == (96, 64)
    assert np.abs(photo.pixels.astype(int) - upright).mean() < 5


@pytest.mark.parametrize(("kind", "white"), [(">u2", 65535), ("<u2", 65535), ("i4", 65535), ("f4", 1), ("f4", 255)])
def test_deep_grey_is_scaled(tmp_path, kind, white):
    Image.fromarray(np.tile(np.linspace(0, white, 64), (64, 1)).astype(kind)).save(tmp_path / "a.tif")
    assert read_photo(tmp_path / "a.tif").pixels[0, :, 0] == pytest.approx(np.linspace(0, 255, 64), abs=1)


def spots_seen(lens, size, camera):
    """A smooth pattern on the sky, as a pinhole camera sees it."""
    right, down = np.meshgrid(*map(np.arange, size))
    rays = np.dstack([right, down, np.ones_like(right)]) @ np.linalg.inv(lens.matrix(*size)).T
    rays = rays @ camera.world_from_camera.T
    return (127 + 120 * np.sin(25 * rays / np.linalg.norm(rays, axis=2, keepdims=True))).astype(np.uint8)


_span = st.tuples(st.floats(0, 1), st.floats(0.2, 1)).map(lambda s: (s[0] * (1 - s[1]), s[0] * (1 - s[1]) + s[1]))


@given(_span, _span, st.floats(30, 120), st.sampled_from([(400, 300), (225, 400)]))
def test_a_crop_is_what_a_turned_camera_would_see(across, down, fov_deg, size):
    crop = (across[0], down[0], across[1], down[1])
    framing = frame(crop, size, fov_deg)
    view = framing.apply(spots_seen(Lens(math.radians(fov_deg)), size, Pose(0, 0, 0)))
    turned = Pose(0, 0, 0, framing.turn_rad, framing.tilt_rad)
    expected = spots_seen(Lens(framing.horizontal_fov_rad), view.shape[1::-1], turned)
    assert np.abs(view.astype(int) - expected).mean() < 4
    outline = np.array(framing.outline)
    assert (outline > np.array(crop[:2]) - 1e-6).all() and (outline < np.array(crop[2:]) + 1e-6).all()


def test_without_a_lens_a_crop_must_be_centred(town_photo):
    whole = read_goal(Goal(photo=town_photo))[0]
    half = read_goal(Goal(photo=town_photo, crop=(0.25, 0.25, 0.75, 0.75)))[0]
    assert half.horizontal_fov_rad is None
    assert np.abs(half.pixels.astype(int) - whole.pixels[120:360, 160:480]).max() <= 1
    with pytest.raises(InputError, match="needs the photo's lens"):
        read_goal(Goal(photo=town_photo, crop=(0, 0, 0.5, 0.5)))


def test_a_noted_lens_is_used_until_the_photo_is_cut(tmp_path, town_photo):
    path = tmp_path / "noted.jpg"
    path.write_bytes(with_note(town_photo.read_bytes(), 90, Scene(town=4, north_east_height_m=(1, 2, 3))))
    assert read_photo(path).tags.scene.north_east_height_m == (1, 2, 3)
    photo, _ = read_goal(Goal(photo=path, crop=(0.25, 0, 0.75, 1)))
    assert photo.horizontal_fov_rad == pytest.approx(2 * math.atan(0.5))
    with Image.open(path) as image:
        image.crop((0, 0, 400, 300)).save(tmp_path / "cut.jpg", exif=image.getexif())
    photo, warnings = read_goal(Goal(photo=tmp_path / "cut.jpg"))
    assert photo.horizontal_fov_rad is None and "cropped elsewhere" in warnings[0]


def test_the_library_keeps_originals_and_names(tmp_path, town_photo):
    library = Library(tmp_path / "goals")
    first = library.rename(library.add_file(town_photo), "Crossroads")
    second = library.add_bytes(to_jpeg(np.zeros((300, 400, 3), np.uint8)), "Night")
    assert library.add_file(town_photo) == first
    assert library.original(first).read_bytes() == town_photo.read_bytes()
    with pytest.raises(InputError, match=r"^Notes is not a JPEG"):
        library.add_bytes(b"text", "Notes")
    assert [entry.name for entry in Library(library.folder).entries()] == ["Night", "Crossroads"]
    library.thumbnail(second).with_name("goal.json").write_text("{")
    assert library.entries() == [first]
    library.remove(first)
    assert library.entries() == []
