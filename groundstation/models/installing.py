"""Adds models to the library, and shows that they work without a network."""

import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from groundstation.mission.disk import sha256_of
from groundstation.models import hub, library
from groundstation.models.library import Installed, Record
from planner.errors import InputError

if TYPE_CHECKING:
    from planner.model.files import Model
    from planner.model.vit import Vit

_CHUNK_BYTES = 1 << 22


def add(source: str, report: hub.Report, name: str | None = None, file: str | None = None) -> Installed:
    """From a file, a folder or the hub. Nothing enters the library until it has loaded and run."""
    name = name and library.checked_name(name)
    path, repository = Path(source).expanduser(), hub.repository_in(source)
    # A mistyped path in a folder that exists is no reason to ask the hub.
    repository = None if path.exists() or (len(path.parts) > 1 and path.parent.is_dir()) else repository
    downloads = library.folder() / ".downloads" / _slug(repository or "none")
    try:
        if repository:
            path = hub.download_model(repository, file, downloads, report)
        elif path.is_dir():
            files = [each.relative_to(path).as_posix() for depth in ("*", "*/*", "*/*/*") for each in path.glob(depth)]
            path /= hub.pick_model(files, file, source)
        elif not path.exists():
            raise InputError(f"There is no file or folder {source}. A model on Hugging Face is given as owner/name.")
        try:
            model = _install(path, repository or str(path.resolve()), name, report)
        except _UnusableError:
            shutil.rmtree(downloads, ignore_errors=True)
            raise
        shutil.rmtree(downloads, ignore_errors=True)
    except OSError as error:
        raise InputError(f"{source} cannot be added: {error.strerror or error}.") from error
    return model


def verify(model: Installed) -> str:
    """Returns its SHA-256, or raises. It never asks the network."""
    again = f"Remove it with `models remove {model.name}`, and add it again."
    if not model.record:
        raise InputError(f"The record of the model {model.name!r} cannot be read. {again}")
    for name, expected in model.record.hashes.items():
        if not (file := model.path.with_name(Path(name).name)).is_file() or sha256_of(file) != expected:
            raise InputError(f"{file} is missing, or has changed since it was added. {again}")
    return try_offline(model.path, f"`models fetch {model.name}`").sha256


def try_offline(path: Path, fetching: str) -> "Model":
    """`fetching` is the command that would download a missing encoder."""

    def require(encoder: str) -> None:
        if not hub.encoder_is_whole(encoder):
            raise InputError(f"its encoder {encoder} is missing or damaged. While online, run {fetching}.")

    return _try(path, require)


def fetch(model: Installed, report: hub.Report) -> None:
    if model.record and model.record.encoder:
        hub.download_encoder(model.record.encoder, report)


class _UnusableError(InputError):
    """The fault is the file's, so a download of it is not worth keeping."""


def _install(path: Path, source: str, name: str | None, report: hub.Report) -> Installed:
    needed: list[str] = []

    def download(encoder: str) -> None:
        needed.append(encoder)
        hub.download_encoder(encoder, report)

    report("Checking the model", 0, 1)
    try:
        model = _try(path, download)
    except InputError as error:
        raise error if needed else _UnusableError(str(error)) from None
    report("Checking the model", 1, 1)
    is_ours = path.suffix.lower() == ".safetensors"
    stored = "model.safetensors" if is_ours else "model.pt"
    copies, hashes = {stored: path}, {stored: model.sha256}
    if not is_ours and (statistics := path.with_name(hub.STATISTICS)).exists():
        copies[hub.STATISTICS], hashes[hub.STATISTICS] = statistics, sha256_of(statistics)
    for other in library.installed():
        if other.record and other.record.hashes == hashes and name in (None, other.name):
            verify(other)
            return other
    if name in library.names():
        raise InputError(f"There is already a model {name!r}. Remove it, or give another name.")
    name = name or _free_name(path, source)
    facts = {"training_source": model.config.training_source, "encoder": next(iter(needed), None)}
    record = Record.model_validate({"file": stored, "hashes": hashes, "source": source, **facts})
    # Named after the model, so that the next attempt reuses what a killed one left.
    staged = library.folder() / f".adding-{name}"
    try:
        staged.mkdir(parents=True, exist_ok=True)
        (staged / hub.STATISTICS).unlink(missing_ok=True)
        for copy, original in copies.items():
            _copy(original, staged / copy, report)
            if sha256_of(staged / copy) != hashes[copy]:
                raise InputError(f"{original} changed while it was being copied. Add it again.")
        (staged / library.RECORD).write_text(record.model_dump_json(indent=2), "utf-8")
        staged.rename(library.folder() / name)
    finally:
        shutil.rmtree(staged, ignore_errors=True)
    return library.find(name)


def _try(path: Path, provide_encoder: Callable[[str], None]) -> "Model":
    from PIL import Image

    from planner.model.encoder import fetch_backbone
    from planner.model.files import load_model

    def get_backbone(encoder: str) -> "Vit":
        provide_encoder(encoder)
        return fetch_backbone(encoder)

    model = load_model(path, get_backbone=get_backbone)
    if not model.world.compressor(model.encoder([Image.radial_gradient("L").convert("RGB")])).isfinite().all():
        raise InputError(f"The model {path} loads, but what it computes is not finite.")
    return model


def _copy(original: Path, copy: Path, report: hub.Report) -> None:
    with original.open("rb") as source, copy.open("wb") as target:
        while chunk := source.read(_CHUNK_BYTES):
            target.write(chunk)
            if (total_kb := original.stat().st_size // 1000) > 100:
                report("Copying (kB)", target.tell() // 1000, total_kb)


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9_]+", "-", text.lower())[:50].strip("-_") or "model"


def _free_name(path: Path, source: str) -> str:
    """Training calls every model "model", so its folder or repository names it."""
    origin = Path(source)
    stem = path.stem if path.stem.lower() != "model" else origin.parent.name if origin.is_absolute() else origin.name
    base, taken = "ua-nwm" if path.name == hub.AUTHORS_FILE else _slug(stem), library.names()
    return next(name for name in (base, *(f"{base}-{n}" for n in range(2, len(taken) + 2))) if name not in taken)
