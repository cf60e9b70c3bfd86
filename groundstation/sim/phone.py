"""A goal photo as a person would bring it: from another lens, hand-held, at another time of day."""

import math
from dataclasses import replace

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter

from groundstation.sim.camera import Camera
from groundstation.sim.scenery import Town
from groundstation.sim.town import random_light
from planner.interface import Array, GoalPhoto, Lens, Pixels, Pose

_FOCAL_35_MM = (20.0, 40.0)
_HALF_SIDES_MM = np.array([17.3, 13.0])
"""Of a 4:3 picture with the diagonal of 35 mm film."""
_MAX_TILT_RAD, _MAX_ROLL_RAD = math.radians(15), math.radians(4)
_OVERCAST_SHARE, _WITHOUT_EXIF_SHARE = 0.25, 1 / 3
_LONG_SIDE_PX = 1024


def photograph(town: Town, pose: Pose, rng: np.random.Generator) -> GoalPhoto:
    view = half_view(rng)
    width, height = (view / view.max() * _LONG_SIDE_PX).round().astype(int).tolist()
    lens = Lens(2 * math.atan(view[0]))
    with Camera(at_another_time(town, rng), (width, height), lens) as camera:
        pixels = develop(camera.capture(held(pose, rng), rng.random()), rng)
    # EXIF gives whole millimetres.
    stated_mm = round(_HALF_SIDES_MM[0] / view.max())
    stated_rad = 2 * math.atan(view[0] / view.max() * _HALF_SIDES_MM[0] / stated_mm)
    return GoalPhoto(pixels, None if rng.random() < _WITHOUT_EXIF_SHARE else stated_rad)


def half_view(rng: np.random.Generator) -> Array:
    """The tangents of half the horizontal and vertical fields of view. One photo in two is a portrait."""
    return rng.permutation(_HALF_SIDES_MM) / rng.uniform(*_FOCAL_35_MM)


def held(pose: Pose, rng: np.random.Generator) -> Pose:
    return replace(pose, pitch_rad=rng.uniform(-1, 1) * _MAX_TILT_RAD, roll_rad=rng.uniform(-1, 1) * _MAX_ROLL_RAD)


def at_another_time(town: Town, rng: np.random.Generator) -> Town:
    light = random_light(rng, lowest_sun_rad=0.2)
    if rng.random() < _OVERCAST_SHARE:
        light = replace(light, sun_colour=(0.12, 0.12, 0.11), haze_colour=(0.8, 0.82, 0.84), cloud_cover=0.95)
    return replace(town, light=light)


def develop(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Another exposure, white balance, tone curve, saturation and focus."""
    gains = np.exp(rng.normal(0, 0.22) + rng.normal(0, 0.06, 3))
    curves = 255 * np.clip(np.linspace(0, 1, 256) * gains[:, None], 0, 1) ** math.exp(rng.normal(0, 0.15))
    image = Image.fromarray(pixels).point(curves.round().astype(int).ravel().tolist())
    image = ImageEnhance.Color(image).enhance(rng.uniform(0.7, 1.3))
    return np.asarray(image.filter(ImageFilter.GaussianBlur(rng.uniform(0, 1) * max(image.size) / _LONG_SIDE_PX)))
