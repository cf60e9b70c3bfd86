"""The goal library: every photo that the pilot has brought, untouched, with a name and a thumbnail.

Each is a folder named by the original's SHA-256. Its record is written last, so a half-made entry is never listed.
"""

import shutil
import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import platformdirs
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

from groundstation.mission.disk import copy_file, replacing, sha256_of
from groundstation.mission.photos import SUFFIXES, read_photo, to_jpeg
from groundstation.mission.schema import MAX_NAME_LENGTH, Goal
from planner.errors import InputError

THUMBNAIL_PX = 320
ORIGINAL = "original"
_RECORD = "goal.json"


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    sha256: str = Field(pattern="^[0-9a-f]{64}$")
    suffix: str = Field(pattern=r"^\.[a-z]+$")
    name: str
    added: AwareDatetime


class Library:
    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or platformdirs.user_data_path("groundstation", appauthor=False) / "goals"

    def entries(self) -> list[Entry]:
        """The newest first. No photo is opened."""
        found = filter(None, map(_read_record, self.folder.glob(f"*/{_RECORD}")))
        return sorted(found, key=lambda entry: entry.added, reverse=True)

    def add_file(self, path: Path, name: str = "") -> Entry:
        """A photo that is here already keeps its entry."""
        thumbnail = to_jpeg(read_photo(path, THUMBNAIL_PX).pixels, quality=85)
        sha256 = sha256_of(path)
        entry = _read_record(self.folder / sha256 / _RECORD) or Entry(
            sha256=sha256,
            suffix=path.suffix.lower() if path.suffix.lower() in SUFFIXES else ".jpg",
            name=_fit(name or path.stem),
            added=datetime.now(UTC),
        )
        if not self.original(entry).exists():
            copy_file(path, self.original(entry))
        with replacing(self.thumbnail(entry)) as file:
            file.write(thumbnail)
        return self._write_record(entry)

    def add_bytes(self, picture: bytes, name: str, suffix: str = ".jpg") -> Entry:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / f"photo{suffix if suffix.lower() in SUFFIXES else ''}"
            with replacing(path) as file:
                file.write(picture)
            try:
                return self.add_file(path, name)
            except InputError as error:
                raise InputError(str(error).replace(str(path), name)) from error

    def rename(self, entry: Entry, name: str) -> Entry:
        return self._write_record(entry.model_copy(update={"name": _fit(name) or entry.name}))

    def remove(self, entry: Entry) -> None:
        """Saved missions have their own copies."""
        try:
            shutil.rmtree(self.folder / entry.sha256)
        except OSError as error:
            raise InputError(f"{entry.name} cannot be deleted: {error.strerror}.") from error

    def original(self, entry: Entry) -> Path:
        return self.folder / entry.sha256 / f"{ORIGINAL}{entry.suffix}"

    def thumbnail(self, entry: Entry) -> Path:
        return self.folder / entry.sha256 / "thumbnail.jpg"

    def goal(self, entry: Entry) -> Goal:
        return Goal(photo=self.original(entry).resolve(), name=_fit(entry.name))

    def _write_record(self, entry: Entry) -> Entry:
        with replacing(self.folder / entry.sha256 / _RECORD) as file:
            file.write(entry.model_dump_json(indent=2).encode())
        return entry


def _read_record(path: Path) -> Entry | None:
    """One damaged record must not hide the rest. Adding its photo again mends it."""
    with suppress(OSError, ValidationError):
        return Entry.model_validate_json(path.read_bytes())
    return None


def _fit(name: str) -> str:
    """A file's name may hold bytes that are not text."""
    return " ".join(name.encode(errors="replace").decode().split())[:MAX_NAME_LENGTH]
