"""Fetch models from the Hugging Face hub, by `OWNER/NAME` or `OWNER/NAME@REVISION`.

Files are asked for by name, so no code, pickle or path that a repository lists is ever fetched.
"""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple, Self

import huggingface_hub  # loads lazily, so after the command has set the hub's environment variables

from thenwhat.errors import InputError, ThenwhatError, is_full_disk
from thenwhat.models.files import SMALL_FILES, weights_in
from thenwhat.models.record import RECORD_FILE

PREFIX = "hf://"
PREFIX_HINT = f"For a model on the hub, write {PREFIX}OWNER/NAME."
COMMIT = re.compile(r"[0-9a-f]{40}")
_PART = r"\w(?:[\w.-]*\w)?"
_NAME = re.compile(rf"({_PART}(?:/{_PART})?)(?:@({_PART}(?:/{_PART})*))?", re.ASCII)
_FILE_SUFFIXES = (".bin", ".gz", ".json", ".pt", ".safetensors", ".tar", ".tgz", ".zip")


class HubModel(NamedTuple):
    repository: str
    revision: str | None = None  # a branch, a tag or a commit

    @classmethod
    def parse(cls, name: str) -> Self | None:
        """None unless the name has the form of an id."""
        match = _NAME.fullmatch(name.removeprefix(PREFIX))
        return cls(match[1], match[2]) if match else None

    def __str__(self) -> str:
        return f"{self.repository}@{self.revision}" if self.revision else self.repository


def is_local_path(name: str) -> bool:
    """Whether a name is meant as a path, even if nothing is there, and so is not for the hub."""
    if name.startswith(PREFIX):
        return False
    first, slash, _ = name.partition("/")
    is_in_a_folder = bool(slash) and Path(first).is_dir()
    return HubModel.parse(name) is None or is_in_a_folder or name.endswith(_FILE_SUFFIXES)


def name_of(folder: Path) -> str:
    """What to call a model's folder: its id if it is in the hub's cache, or else its last part."""
    repository = folder.parent.parent.name
    if folder.parent.name == "snapshots" and repository.startswith("models--"):
        return repository.removeprefix("models--").replace("--", "/")
    return folder.name


def download(model: HubModel) -> Path:
    """The folder of a thenwhat model in the hub's cache. It works offline once it is there."""
    if (folder := download_small_files(model)) is None:
        raise InputError(f"{model} is not a thenwhat model: the hub has no {RECORD_FILE} for it.")
    download_weights(model._replace(revision=folder.name), weights_in(folder).name)
    return folder


def download_small_files(model: HubModel) -> Path | None:
    """Fetch all but the weights, into a folder named by the commit. None for another's model."""
    if (record := download_file(model, RECORD_FILE)) is None:
        return None
    pinned = model._replace(revision=record.parent.name)
    if not weights_in(record.parent).is_file():  # they come last, so the rest is then there
        for name in SMALL_FILES:
            download_file(pinned, name)
    return record.parent


def download_file(model: HubModel, name: str) -> Path | None:
    """Fetch one file, or return None if the model has no such file."""
    if not cached_file(model, name) and size_of(model, name) is None:
        return None
    with _explaining_errors(model):
        return Path(
            huggingface_hub.hf_hub_download(model.repository, name, revision=model.revision)
        )


def cached_file(model: HubModel, name: str) -> Path | None:
    with _explaining_errors(model):
        path = huggingface_hub.try_to_load_from_cache(
            model.repository, name, revision=model.revision
        )
    return Path(path) if isinstance(path, str) else None


def download_weights(model: HubModel, name: str, needed_by: str | None = None) -> Path:
    """Fetch a large file with a progress bar, unless it is cached."""
    from rich import filesize
    from tqdm import tqdm

    if cached := cached_file(model, name):
        return cached

    class Progress(tqdm):
        """Shown even where the hub's own bars are off, and seldom enough for a log file."""

        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            interval = 0.2 if sys.stderr.isatty() else 5
            super().__init__(*args, **options | {"disable": False, "mininterval": interval})

    repository, revision = model
    if (size := size_of(model, name)) is None:
        raise InputError(
            f"{repository} on the hub has no {name}, and pickled weights are never read."
        )
    purpose = f", for the model {needed_by}" if needed_by else ""
    print(f"Downloading {repository} ({filesize.decimal(size)}), once{purpose}.", file=sys.stderr)
    with _explaining_errors(model):
        return Path(
            huggingface_hub.hf_hub_download(
                repository, name, revision=revision, tqdm_class=Progress
            )
        )


def size_of(model: HubModel, name: str) -> int | None:
    """A file's bytes, or None if there is no such file.

    It fails at once with no network, where a download would first retry for a while.
    """
    from huggingface_hub import errors

    with _explaining_errors(model):
        url = huggingface_hub.hf_hub_url(model.repository, name, revision=model.revision)
        try:
            return huggingface_hub.get_hf_file_metadata(url).size or 0
        except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError):
            raise
        except errors.HfHubHTTPError as error:  # a mirror's 404 does not say what is missing
            if error.response.status_code != HTTPStatus.NOT_FOUND:
                raise
            return None


class HubUnreachableError(ThenwhatError):
    """A file is not cached, and the hub gave no answer."""


@contextmanager
def _explaining_errors(model: HubModel) -> Iterator[None]:
    from huggingface_hub import errors

    login = "`hf auth login`, or set HF_TOKEN"
    try:
        yield
    except errors.GatedRepoError:
        raise InputError(f"{model.repository} is gated: accept its terms, and {login}.") from None
    except errors.RevisionNotFoundError:
        raise InputError(f"{model.repository} has no revision {model.revision}.") from None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise InputError(
            f"{model.repository} is neither a folder nor a model on the hub. If it is private, "
            f"{login}."
        ) from None
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        if isinstance(error, ThenwhatError) or is_full_disk(error):
            raise
        raise HubUnreachableError(
            f"{model} is not a folder, is not cached, and cannot be downloaded from the model hub "
            f"({type(error).__name__})."
        ) from error
