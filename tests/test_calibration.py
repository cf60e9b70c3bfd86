"""A synthetic camera with a known lens and delay looks at the patterns."""

import math
from functools import cache

import cv2
import numpy as np
import pytest

from groundstation.mission.schema import Camera
from groundstation.video.calibration.delay import DelayCalibration
from groundstation.video.calibration.lens import LensCalibration
from groundstation.video.pinhole import undistorted

WIDTH, HEIGHT = 960, 540
WIDE = Camera(horizontal_fov_deg=95, distortion=(-0.22, 0.05), centre_offset=(0.015, -0.01))
NARROW = Camera(horizontal_fov_deg=62, distortion=(0.06, -0.05))


@cache
def rays(camera):
    """For each pixel, by inverting the lens's formula here and not with the code under test."""
    focal_px = WIDTH / 2 / math.tan(math.radians(camera.horizontal_fov_deg) / 2)
    pixels = np.dstack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))) - [(WIDTH - 1) / 2, (HEIGHT - 1) / 2]
    bent = (pixels - np.array(camera.centre_offset) * WIDTH) / focal_px
    (k1, k2), radii = camera.distortion, np.linspace(1e-9, 3, 3000)
    gains = 1 + k1 * radii**2 + k2 * radii**4
    rising = np.minimum.accumulate(np.gradient(radii * gains)) > 0
    gain = np.interp(np.linalg.norm(bent, axis=2), (radii * gains)[rising], gains[rising])
    return (bent / gain[..., None]).astype(np.float32)


def film(pattern, camera, aim=(0, 0), slant=(0, 0), fill=0.6):
    """The screen's middle is at `aim` in the picture, from -1 to 1, and turned by `slant`."""
    half_width, (height, width) = math.tan(math.radians(camera.horizontal_fov_deg) / 2), pattern.shape
    toward = np.array([aim[0] * half_width, aim[1] * half_width * HEIGHT / WIDTH, 1])
    turn, _ = cv2.Rodrigues(np.array([-math.atan(toward[1]) + slant[0], math.atan(toward[0]) + slant[1], 0.0]))
    middle = toward / np.linalg.norm(toward) * width / 2 / (fill * half_width)
    from_screen = np.column_stack([turn[:, 0], turn[:, 1], middle - turn[:, :2] @ [width / 2, height / 2]])
    places = cv2.perspectiveTransform(rays(camera), np.linalg.inv(from_screen))
    picture = cv2.remap(cv2.GaussianBlur(pattern, (0, 0), 1.2), places, None, cv2.INTER_LINEAR, borderValue=40)
    return cv2.add(picture // 4 * 3, _GRAIN)


_GRAIN = np.random.default_rng(0).integers(20, 28, (HEIGHT, WIDTH), np.uint8)
CORNERS = [{"aim": (0.8 * x, 0.7 * y), "fill": 0.5} for x in (-1, 1) for y in (-1, 1)]
SLANTS = [{"slant": (x, y)} for x in (-0.6, 0, 0.6) for y in (-0.7, 0, 0.7)]
MORE = [{"aim": (x, 0), "slant": (0.3, x), "fill": 0.7} for x in (-0.6, -0.3, 0.3, 0.6)]


def calibrate(camera, poses):
    calibration = LensCalibration()
    for second, pose in enumerate(poses):
        picture = film(calibration.pattern(0), camera, **pose)
        calibration.look(picture, second)
        if (guidance := calibration.look(picture, second + 0.1)).settings:
            break
    return guidance


@pytest.mark.parametrize("camera", [WIDE, NARROW])
def test_a_known_lens_is_found_and_undone(camera):
    found = Camera(**calibrate(camera, CORNERS + SLANTS + MORE).settings)
    assert found.horizontal_fov_deg == pytest.approx(camera.horizontal_fov_deg, abs=0.5)
    # Each pixel of the corrected picture holds the ray that a pinhole has there.
    corrected = np.dstack(
        [undistorted(np.uint8(128 + 80 * rays(camera)[..., axis].clip(-1.5, 1.5)), found) for axis in (0, 1)]
    )
    pinhole = 128 + 80 * rays(Camera(horizontal_fov_deg=found.horizontal_fov_deg))
    assert np.abs(corrected - pinhole)[20:-20, 20:-20].max() < 2


def test_the_lens_is_not_guessed_from_too_little():
    assert "not in view" in LensCalibration().look(_GRAIN, 0).words
    assert "top left" in calibrate(NARROW, SLANTS[:2]).words
    square_on = calibrate(NARROW, CORNERS)
    assert "slant" in square_on.words and not square_on.settings


def test_a_moving_board_is_not_used():
    calibration = LensCalibration()
    for step in range(3):
        guidance = calibration.look(film(calibration.pattern(0), NARROW, aim=(0.1 * step, 0)), step / 10)
    assert not guidance.seen


def time_camera(delay_s, rate_hz=30):
    """A 60 Hz screen, and a shutter that is open for 10 ms and so sometimes mixes two codes."""
    calibration, screens, rng = DelayCalibration(), [], np.random.default_rng(0)
    for number in range(1, 170):
        taken_s = number / rate_hz
        received_s = taken_s + delay_s(rng)
        while len(screens) / 60 < received_s + 0.01:
            screens.append(calibration.pattern(1000 + len(screens) / 60)[::6, ::6])
        picture = np.mean([screens[int(60 * (taken_s + open_s))] for open_s in (-0.004, 0, 0.004)], axis=0)
        if (guidance := calibration.look(np.uint8(picture), 1000 + received_s)).settings:
            break
    return guidance


@pytest.mark.parametrize(("delay_s", "rate_hz"), [(0.02, 29.5), (0.18, 25), (0.9, 14.8)])
def test_a_known_delay_is_found(delay_s, rate_hz):
    found = time_camera(lambda rng: delay_s + rng.uniform(-0.01, 0.01), rate_hz)
    assert found.settings["delay_s"] == pytest.approx(delay_s, abs=0.006)


@pytest.mark.parametrize(("delay_s", "words"), [(lambda _: 1.4, "too long"), (lambda rng: rng.random(), "not steady")])
def test_a_delay_that_cannot_be_flown_by_gives_no_setting(delay_s, words):
    guidance = time_camera(delay_s)
    assert words in guidance.words and not guidance.settings
