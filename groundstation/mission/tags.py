"""What a photo says of itself: its EXIF tags, and the note that the station leaves in the photos that it takes."""

import io
import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from pydantic import BaseModel, ConfigDict, Field, ValidationError

_FILM_DIAGONAL_MM = 43.27
_PLAUSIBLE_FOCAL_MM = range(10, 201)
_CAMERA_SHAPES = (4 / 3, 3 / 2, 16 / 9)
_UNREADABLE = (KeyError, TypeError, ValueError, ZeroDivisionError)


_Metres = Annotated[float, Field(ge=-10_000, le=10_000)]


class Scene(BaseModel):
    """Where in the simulator a photo was taken: for the pilot and the judge. The planner gets pixels and a lens."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    town: int = Field(ge=0)
    north_east_height_m: tuple[_Metres, _Metres, _Metres] | None = None
    takeoff_north_east_m: tuple[_Metres, _Metres] | None = None
    """Open ground some way behind it, with a clear line to it at its own height."""
    takeoff_heading_deg: float = 0.0


class Note(BaseModel):
    """Kept as JSON in the photo's EXIF description, so that it goes wherever the photo goes."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    groundstation: Literal[1]
    """The version of this format."""
    size: tuple[int, int]
    horizontal_fov_deg: float | None = Field(None, ge=5, le=150)
    scene: Scene | None = None


@dataclass(frozen=True)
class Tags:
    horizontal_fov_deg: float | None
    focal_35_mm: int | None
    latitude_longitude: tuple[float, float] | None
    """Where the photographer stood: a hint, never a target."""
    altitude_m: float | None
    heading_deg: float | None
    heading_is_magnetic: bool
    note: Note | None

    @property
    def scene(self) -> Scene | None:
        return self.note.scene if self.note else None

    @property
    def warnings(self) -> list[str]:
        if self.horizontal_fov_deg or not (self.focal_35_mm or (self.note and self.note.horizontal_fov_deg)):
            return []
        return ["The photo seems to have been cropped elsewhere, so its lens tag is not used. Prefer the original."]


def read_tags(exif: Image.Exif, size: tuple[int, int]) -> Tags:
    """`size` is upright."""
    gps, note = exif.get_ifd(IFD.GPSInfo), read_note(exif)
    focal_mm = exif.get_ifd(IFD.Exif).get(Base.FocalLengthIn35mmFilm)
    if not (isinstance(focal_mm, int) and focal_mm in _PLAUSIBLE_FOCAL_MM):
        focal_mm = None
    altitude_m = _number(gps.get(GPS.GPSAltitude))
    return Tags(
        horizontal_fov_deg=note.horizontal_fov_deg if note and note.size == size else _field_of_view(focal_mm, size),
        focal_35_mm=focal_mm,
        latitude_longitude=_place(gps),
        altitude_m=-altitude_m if altitude_m and gps.get(GPS.GPSAltitudeRef) in (1, b"\x01") else altitude_m,
        heading_deg=_number(gps.get(GPS.GPSImgDirection)),
        heading_is_magnetic=gps.get(GPS.GPSImgDirectionRef) == "M",
        note=note,
    )


def read_note(exif: Image.Exif) -> Note | None:
    with suppress(ValidationError):
        return Note.model_validate_json(str(exif.get(Base.ImageDescription)))
    return None


def with_note(jpeg: bytes, horizontal_fov_deg: float | None, scene: Scene | None = None) -> bytes:
    buffer, exif = io.BytesIO(), Image.Exif()
    with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as image:
        note = Note(groundstation=1, size=image.size, horizontal_fov_deg=horizontal_fov_deg, scene=scene)
        exif[Base.ImageDescription] = note.model_dump_json(exclude_none=True)
        image.save(buffer, "JPEG", quality="keep", exif=exif)
    return buffer.getvalue()


def _field_of_view(focal_mm: int | None, size: tuple[int, int]) -> float | None:
    """The 35 mm equivalent goes by the diagonal. A photo of no camera's shape has been cropped, which voids it."""
    if not (focal_mm and any(abs(max(size) / min(size) - shape) < 0.02 for shape in _CAMERA_SHAPES)):
        return None
    return math.degrees(2 * math.atan(_FILM_DIAGONAL_MM / 2 / focal_mm * size[0] / math.hypot(*size)))


def _number(tag: Any) -> float | None:
    with suppress(*_UNREADABLE):
        if math.isfinite(value := float(tag)):
            return value
    return None


def _place(gps: dict[int, Any]) -> tuple[float, float] | None:
    def degrees(value: int, side: int) -> float:
        whole, minutes, seconds = map(float, gps[value])
        return (whole + minutes / 60 + seconds / 3600) * (-1 if gps[side] in ("S", "W") else 1)

    try:
        latitude, longitude = (
            degrees(GPS.GPSLatitude, GPS.GPSLatitudeRef),
            degrees(GPS.GPSLongitude, GPS.GPSLongitudeRef),
        )
    except _UNREADABLE:
        return None
    return (latitude, longitude) if abs(latitude) <= 90 and abs(longitude) <= 180 else None
