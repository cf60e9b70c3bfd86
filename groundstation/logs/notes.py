"""A reviewer's notes. They lie beside the log, which is never altered."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from groundstation.mission.disk import replacing, require_file
from planner.errors import InputError

MAX_NOTE_CHARACTERS, MAX_NOTES = 5000, 1000
_MAX_BYTES = 40 * 10**6
SUFFIX = ".notes.json"


class Note(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    time_s: float
    """In the log's time."""
    text: str
    """Show it as plain text."""
    written: datetime = Field(default_factory=lambda: datetime.now(UTC))


class _Notebook(BaseModel):
    format: Literal[1] = 1
    notes: list[Note]


def notes_file(log: Path) -> Path:
    return log.with_name(log.stem + SUFFIX)


def read_notes(log: Path) -> list[Note]:
    """In the flight's order. Notes that cannot be read raise InputError, and so are never written over."""
    if not (file := notes_file(log)).exists():
        return []
    require_file(file, "file of notes", _MAX_BYTES)
    try:
        notes = _Notebook.model_validate_json(file.read_text("utf-8-sig")).notes
    except ValidationError as error:
        raise InputError(f"The notes in {file} cannot be read: {error.errors()[0]['msg']}.") from error
    except (OSError, UnicodeError) as error:
        raise InputError(f"The notes in {file} cannot be read: {error}.") from error
    return sorted(notes, key=lambda note: note.time_s)


def add_note(log: Path, time_s: float, text: str) -> list[Note]:
    """Returns all the notes."""
    notes, text = read_notes(log), text.strip().encode(errors="replace").decode()
    if not 0 < len(text) <= MAX_NOTE_CHARACTERS or len(notes) >= MAX_NOTES:
        raise InputError(f"A note has 1 to {MAX_NOTE_CHARACTERS} characters, and a flight at most {MAX_NOTES} notes.")
    return _write(log, [*notes, Note(time_s=time_s, text=text)])


def remove_note(log: Path, note: Note) -> list[Note]:
    return _write(log, [each for each in read_notes(log) if each != note])


def _write(log: Path, notes: list[Note]) -> list[Note]:
    notes.sort(key=lambda note: note.time_s)
    with replacing(notes_file(log)) as file:
        file.write(_Notebook(notes=notes).model_dump_json(indent=1).encode())
    return notes
