"""A frame's number, as a row of black and white blocks along its top."""

from collections.abc import Callable

import numpy as np

from planner.interface import Pixels

BITS = 8
_HEIGHT_SHARE = 0.1


def stamp(pixels: Pixels, number: int) -> None:
    levels = [255 * (number >> bit & 1) for bit in range(BITS)]
    pixels[: round(len(pixels) * _HEIGHT_SHARE)] = np.repeat(levels, pixels.shape[1] // BITS)[:, None]


def read_stamp(level_at: Callable[[int, int], float], width: int, height: int) -> int:
    """`level_at` takes x and y."""
    y = round(height * _HEIGHT_SHARE / 2)
    return sum(int(level_at(round((bit + 0.5) * width / BITS), y) > 128) << bit for bit in range(BITS))
