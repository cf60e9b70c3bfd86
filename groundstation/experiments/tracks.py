"""Draws every episode's track on one picture, turned and scaled so that all starts and all goals coincide."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from groundstation.experiments.lockstep import Result
from groundstation.experiments.scores import PRECISE_M, SUCCESS_M, succeeded

_SIZE_PX, _START_PX, _LINE_PX = (2400, 1600), (900, 830), 600
_COLOURS = {
    f"stopped within {PRECISE_M:g} m": "#1b7837",
    f"stopped within {SUCCESS_M:g} m": "#2166ac",
    "stopped elsewhere": "#9970ab",
    "gave up": "#e08214",
    "collided": "#d6000d",
}


def draw_tracks(results: Sequence[Result], title: str, file: Path) -> None:
    picture = Image.new("RGB", _SIZE_PX, "white")
    pen, font = ImageDraw.Draw(picture, "RGBA"), ImageFont.load_default(36)
    kinds = [_kind(result) for result in results]
    for kind, result in sorted(zip(kinds, results, strict=True), key=lambda each: each[0]):
        colour = list(_COLOURS.values())[kind]
        points = np.array(result.track_m) * _LINE_PX / result.shortest_m + _START_PX
        pen.line(points.ravel().tolist(), colour + "90", 3, "curve")
        pen.circle(points[-1].tolist(), 7, colour)
    for name, right in (("start", _START_PX[0]), ("goal", _START_PX[0] + _LINE_PX)):
        pen.circle((right, _START_PX[1]), 14, outline="black", width=4)
        pen.text((right, _START_PX[1] + 30), name, "black", font, "mt", stroke_width=5, stroke_fill="white")
    pen.text((40, 30), title, "black", font)
    for kind, (words, colour) in enumerate(_COLOURS.items()):
        pen.text((40, 90 + 46 * kind), f"{kinds.count(kind)} {words}", colour, font)
    picture.reduce(2).save(file)


def _kind(result: Result) -> int:
    applies = [succeeded(result, PRECISE_M), succeeded(result), succeeded(result, np.inf), result.ending != "collision"]
    return [*applies, True].index(True)
