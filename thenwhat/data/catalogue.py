"""The catalogue of datasets: where each file is hosted, and whether a folder's copy is intact.

In `files/NAME.tsv` a line with no tab is a location on GitHub, OWNER/REPOSITORY/COMMIT[/FOLDER].
Each line below it is a file: the start of its SHA-256, its size, its path in the set's folder, and
its path at that location if that is another, in which %XX is a byte, as in a URL. A dash stands
for what is not known.

In `parts/NAME.tsv` a line with a tab is a converted file: the start of its SHA-256, and its path.
Each line below it is a part of it, for which `thenwhat.data.NAME` knows the sources.
"""

import gzip
import hashlib
import os
import tomllib
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from thenwhat.errors import InputError, check_format

_FORMAT = 1
_HERE = Path(__file__).parent
_CORRUPTION_ERRORS = (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError)


class RemoteFile(NamedTuple):
    """A file that is downloaded as it is. Only a zip may lack a `digest` and a `size`."""

    path: str
    source: str
    digest: str | None
    size: int | None

    @property
    def is_kept_gzipped(self) -> bool:
        return self.path.endswith(".gz") and not self.source.endswith(".gz")


class ConvertedFile(NamedTuple):
    """A file that is built from downloads. `digest` is of the result, as theirs are not known."""

    path: str
    digest: str
    parts: list[str]


class DataSet(NamedTuple):
    name: str
    use: str
    licence: str
    credit: str
    files: Sequence[RemoteFile | ConvertedFile] = ()
    # Instead of `files`, for a set that cannot be fetched.
    get: str | None = None
    expects: Sequence[str] = ()

    def instructions(self, folder: Path) -> str:
        return f"{self.get}, and put {', '.join(self.expects)} in {folder}"


class FolderStatus(NamedTuple):
    """A dataset's files by their state: paths, or patterns for a set that cannot be fetched."""

    intact: list[str]
    missing: list[str]
    differing: list[str]
    # Converted files with another checksum. They count as intact, as the pin may be what is wrong.
    unlike_reference: list[str]

    @property
    def state(self) -> str:
        if not (self.missing or self.differing):
            return "present"
        return "incomplete" if self.intact or self.differing else "absent"


@cache
def data_sets() -> dict[str, DataSet]:
    path = _HERE / "catalogue.toml"
    entries = check_format(tomllib.loads(path.read_text("utf-8")), _FORMAT, path)["sets"]
    return {
        name: DataSet(name, files=() if "get" in fields else _files(name), **fields)
        for name, fields in entries.items()
    }


def find_set(name: str) -> DataSet:
    if name not in data_sets():
        raise InputError(f"There is no data set {name}: choose from {', '.join(data_sets())}.")
    return data_sets()[name]


def check_folder(data_set: DataSet, folder: Path) -> FolderStatus:
    """Verify every listed file. Those of a set that cannot be fetched only have to exist."""
    status = FolderStatus([], [], [], [])
    for pattern in data_set.expects:
        (status.intact if any(folder.glob(pattern)) else status.missing).append(pattern)
    for file in data_set.files:
        path = folder / file.path
        if not os.path.lexists(path):
            status.missing.append(file.path)
        elif not path.is_file():
            status.differing.append(file.path)
        elif isinstance(file, ConvertedFile):
            status.intact.append(file.path)
            if not sha256_of(path).startswith(file.digest):
                status.unlike_reference.append(file.path)
        elif is_intact(file, path, file.is_kept_gzipped):
            status.intact.append(file.path)
        else:
            status.differing.append(file.path)
    return status


def is_intact(file: RemoteFile, path: Path, is_gzipped: bool = False) -> bool:
    try:
        if file.digest:
            return sha256_of(path, is_gzipped).startswith(file.digest)
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except _CORRUPTION_ERRORS:
        return False


def sha256_of(path: Path, is_gzipped: bool = False) -> str:
    with gzip.open(path) if is_gzipped else path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _files(name: str) -> Sequence[RemoteFile | ConvertedFile]:
    parts = _HERE / "parts" / f"{name}.tsv"
    if not parts.exists():
        return tuple(_remote_files(name))
    files = []
    for line in parts.read_text("utf-8").splitlines():
        if "\t" in line:
            digest, path = line.split("\t")
            files.append(ConvertedFile(path, digest, []))
        else:
            files[-1].parts.append(line)
    return files


def _remote_files(name: str) -> Iterator[RemoteFile]:
    location = ""
    for line in (_HERE / "files" / f"{name}.tsv").read_text("utf-8").splitlines():
        if "\t" not in line:
            location = line
            continue
        digest, size, *paths = line.split("\t")
        pins = (None, None) if digest == "-" else (digest, int(size))
        yield RemoteFile(paths[0], f"{location}/{unquote(paths[-1])}", *pins)
