"""Reads goal photos: upright, 8-bit RGB, whatever they were saved as."""

import io
import math
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from planner.errors import InputError
from planner.interface import Pixels

MAX_PHOTO_PIXELS = 120_000_000
MAX_ASPECT = 8
_MIN_USEFUL_PX = 224
_WORKING_PX = 1280
_FILM_DIAGONAL_MM = 43.27
_PLAUSIBLE_FOCAL_MM = range(10, 201)
_CAMERA_SHAPES = (4 / 3, 3 / 2, 16 / 9)
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "HEIF")

register_heif_opener()


@dataclass(frozen=True)
class Photo:
    size: tuple[int, int]
    """Of the original, upright."""
    pixels: Pixels
    """Reduced to the size that the planner and the window use."""
    horizontal_fov_rad: float | None
    """From EXIF, where that is plausible."""
    latitude_longitude: tuple[float, float] | None
    warnings: list[str]


def read_photo(path: Path) -> Photo:
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(path, formats=_FORMATS) as stored,
        ):
            if stored.width * stored.height > MAX_PHOTO_PIXELS:
                raise Image.DecompressionBombError
            place = _place(stored.getexif())
            focal_mm = stored.getexif().get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.FocalLengthIn35mmFilm)
            image = ImageOps.exif_transpose(stored)
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} has more than {MAX_PHOTO_PIXELS // 10**6} megapixels.") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{path} is not a JPEG, HEIC, PNG, WebP or TIFF picture.") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise InputError(f"The photo {path} cannot be read: {getattr(error, 'strerror', None) or error}.") from error
    size = image.size
    if max(size) > MAX_ASPECT * min(size):
        raise InputError(f"{path} is a strip of {size[0]} x {size[1]} pixels. Use an ordinary photo.")
    image = _as_rgb(image)
    image.thumbnail((_WORKING_PX, _WORKING_PX))
    pixels = np.asarray(image)
    doubts = {
        f"The photo is under {_MIN_USEFUL_PX} pixels on a side: too small to match well.": min(size) < _MIN_USEFUL_PX,
        "The photo is nearly blank: there is nothing in it to find.": np.asarray(image.convert("L")).std() < 4,
    }
    return Photo(
        size, pixels, _field_of_view(focal_mm, size), place, [words for words, applies in doubts.items() if applies]
    )


def to_jpeg(pixels: Pixels, quality: int = 95) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def from_jpeg(jpeg: bytes) -> Pixels:
    return np.asarray(Image.open(io.BytesIO(jpeg), formats=["JPEG"]).convert("RGB"))


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit grey to white.
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def _field_of_view(focal_mm: object, size: tuple[int, int]) -> float | None:
    """The 35 mm equivalent goes by the diagonal. A photo of no camera's shape has been cropped, which voids it."""
    has_a_cameras_shape = any(abs(max(size) / min(size) - shape) < 0.02 for shape in _CAMERA_SHAPES)
    if not (isinstance(focal_mm, int) and focal_mm in _PLAUSIBLE_FOCAL_MM and has_a_cameras_shape):
        return None
    return 2 * math.atan(_FILM_DIAGONAL_MM / 2 / focal_mm * size[0] / math.hypot(*size))


def _place(exif: Image.Exif) -> tuple[float, float] | None:
    gps = exif.get_ifd(ExifTags.IFD.GPSInfo)

    def degrees(value: int, side: int) -> float:
        whole, minutes, seconds = map(float, gps[value])
        return (whole + minutes / 60 + seconds / 3600) * (-1 if gps[side] in ("S", "W") else 1)

    try:
        place = (
            degrees(ExifTags.GPS.GPSLatitude, ExifTags.GPS.GPSLatitudeRef),
            degrees(ExifTags.GPS.GPSLongitude, ExifTags.GPS.GPSLongitudeRef),
        )
    except (KeyError, TypeError, ValueError):
        return None
    return place if np.isfinite(place).all() else None
