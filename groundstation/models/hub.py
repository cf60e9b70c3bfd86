"""Downloads from Hugging Face. Nothing here is asked during a flight."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

import httpx2
import huggingface_hub as hub
from huggingface_hub.errors import GatedRepoError, HfHubHTTPError, RemoteEntryNotFoundError, RepositoryNotFoundError
from tqdm import tqdm

from groundstation.mission.disk import sha256_of
from groundstation.models.library import ENCODER_FILES, TOKENS_PAGE, encoder_file, has_encoder
from planner.errors import InputError

Report = Callable[[str, int, int], None]
"""What is being done, and how much of how much."""
AUTHORS_REPOSITORY, AUTHORS_FILE = "DurYi/UA-NWM-Checkpoints", "ua-nwm_best.pt"
STATISTICS = "action_stats.json"
SUFFIXES = (".safetensors", ".pt", ".pth")
_PATIENCE_S = 20


class GatedError(Exception):
    """Not an InputError, so that it passes through whatever loads the model."""

    def __init__(self, repository: str) -> None:
        self.page = f"https://huggingface.co/{repository}"
        signed_in = "A token is saved, but it does not open this. " if hub.get_token() else ""
        super().__init__(
            f"{repository} is gated: its owner must grant you access. {signed_in}\n"
            f"1. Sign in at {self.page}, accept the licence, and wait for the approval.\n"
            f"2. Make a token of type Read at {TOKENS_PAGE}\n"
            "3. Give it to `models login`, then run this again. What has been downloaded is kept."
        )


def repository_in(source: str) -> str | None:
    """From owner/name, or the address of its page."""
    text = AUTHORS_REPOSITORY if source.strip().lower() == "ua-nwm" else source.strip()
    found = re.fullmatch(r"(?i)(?:(?:https?://)?(?:huggingface|hf)\.co/)?(\w[\w.-]*/\w[\w.-]*)(?:/tree/main)?/?", text)
    return found[1] if found and not found[1].lower().endswith(SUFFIXES) else None


def pick_model(files: Sequence[str], wanted: str | None, where: str) -> str:
    models = [name for name in files if name.lower().endswith(SUFFIXES)]
    named = [name for name in models if (wanted or AUTHORS_FILE) in (name, PurePosixPath(name).name)]
    if len(choice := named if named or wanted else models) != 1:
        listing = (
            f"Name one with --file: {', '.join(models[:10])}." if models else "It has no .safetensors or .pt file."
        )
        raise InputError(f"It is not clear which model to take from {where}. {listing}")
    return choice[0]


def download_model(repository: str, wanted: str | None, into: Path, report: Report) -> Path:
    """With the action statistics beside it, if the repository has them there."""
    with _explaining(repository):
        info = hub.model_info(repository, timeout=_PATIENCE_S)
    files = [each.rfilename for each in info.siblings or ()]
    model = pick_model(files, wanted, repository)
    with _explaining(repository):
        for name in {str(PurePosixPath(model).with_name(STATISTICS))} & set(files):
            hub.hf_hub_download(repository, name, revision=info.sha, local_dir=into, tqdm_class=_bar(name, report))
        return Path(
            hub.hf_hub_download(repository, model, revision=info.sha, local_dir=into, tqdm_class=_bar(model, report))
        )


def encoder_is_whole(name: str) -> bool:
    """The hub's cache names large files by their SHA-256, except where it cannot make links."""
    if not (has_encoder(name) and (weights := encoder_file(name, ENCODER_FILES[-1]))):
        return False
    # One link only: the next may lead to a store that goes by another kind of hash.
    stored_as = weights.readlink().name if weights.is_symlink() else ""
    return not re.fullmatch(r"[0-9a-f]{64}", stored_as) or sha256_of(weights) == stored_as


def download_encoder(name: str, report: Report) -> None:
    if encoder_is_whole(name):
        return
    if repository_in(name) != name:
        raise InputError(f"its encoder {name} is neither a folder with {' and '.join(ENCODER_FILES)} nor on the hub.")
    is_damaged = has_encoder(name)
    with _explaining(name):
        for file in ENCODER_FILES:
            bar = _bar(f"{name}/{file}", report)
            hub.hf_hub_download(name, file, etag_timeout=_PATIENCE_S, force_download=is_damaged, tqdm_class=bar)
    if not encoder_is_whole(name):
        raise InputError(f"The encoder {name} was damaged on its way here. Try again.")


def sign_in(token: str) -> None:
    """The token is checked, and saved where Hugging Face's own tools keep it."""
    if not re.fullmatch(r"[\w.-]{8,2000}", token := token.strip(), re.ASCII):
        raise InputError(f"That is not a token. Make one at {TOKENS_PAGE}; it starts with hf_.")
    try:
        hub.login(token, skip_if_logged_in=False)
    except (HfHubHTTPError, ValueError) as error:
        raise InputError(f"Hugging Face does not accept that token. Make a new one at {TOKENS_PAGE}.") from error
    except (OSError, httpx2.HTTPError) as error:
        raise InputError("Hugging Face cannot be reached. Connect to the internet, and try again.") from error


def _bar(name: str, report: Report) -> type[tqdm]:
    class Bar(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": True})

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            if self.total and self.total > 100_000:
                report(f"Downloading {name} (kB)", int(self.n) // 1000, int(self.total) // 1000)

        def update_transfer(self, *_: object, **__: object) -> None:
            """Having these, it is the only bar of a download by Xet."""

        set_transfer_postfix_str = update_transfer

    return Bar


@contextmanager
def _explaining(repository: str) -> Iterator[None]:
    try:
        yield
    except GatedRepoError as error:
        raise GatedError(repository) from error
    except RepositoryNotFoundError as error:
        raise InputError(
            f"{repository} is no file or folder here, and no public model on Hugging Face. "
            "If it is private, give a token to `models login`."
        ) from error
    except RemoteEntryNotFoundError as error:
        raise InputError(f"{repository} lacks a file that is needed.") from error
    except (OSError, ValueError, httpx2.HTTPError) as error:
        # The hub's client reports a token that may not read gated models as a lost connection.
        if isinstance(cause := error.__cause__, HfHubHTTPError) and cause.response.status_code == 403:
            raise GatedError(repository) from error
        detail = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0][:200]
        raise InputError(
            f"{repository} could not be downloaded. Check the internet and the disk. ({detail})"
        ) from error
