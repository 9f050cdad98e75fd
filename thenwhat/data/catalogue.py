"""The data sets, and where each of their files is posted.

In `files/NAME.tsv` a line with no tab is a place on GitHub, OWNER/REPOSITORY/COMMIT[/FOLDER]. Each
line below it is a file: the start of its SHA-256, its size, its path in the set's folder, and its
path at that place if that is another, in which %XX is a byte, as in a URL. A dash stands for
what is not known.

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


class Posted(NamedTuple):
    """`digest` and `size` are of the file as it is posted. Only a zip may lack them."""

    path: str
    source: str
    digest: str | None
    size: int | None

    @property
    def is_kept_gzipped(self) -> bool:
        return self.path.endswith(".gz") and not self.source.endswith(".gz")


class Converted(NamedTuple):
    """`digest` is of the result, since the sources' own checksums are not known."""

    path: str
    digest: str
    parts: list[str]


class DataSet(NamedTuple):
    name: str
    use: str
    licence: str
    credit: str
    files: Sequence[Posted | Converted] = ()
    # Instead of `files`, for a set that cannot be fetched.
    get: str | None = None
    expects: Sequence[str] = ()

    def instructions(self, folder: Path) -> str:
        return f"{self.get}, and put {', '.join(self.expects)} in {folder}"


@cache
def data_sets() -> dict[str, DataSet]:
    path = _HERE / "catalogue.toml"
    described = check_format(tomllib.loads(path.read_text("utf-8")), _FORMAT, path)["sets"]
    return {
        name: DataSet(name, files=() if "get" in fields else _files(name), **fields)
        for name, fields in described.items()
    }


def find_set(name: str) -> DataSet:
    if name not in data_sets():
        raise InputError(f"There is no data set {name}: choose from {', '.join(data_sets())}.")
    return data_sets()[name]


def _files(name: str) -> Sequence[Posted | Converted]:
    parts = _HERE / "parts" / f"{name}.tsv"
    if not parts.exists():
        return tuple(_listed(name))
    files = []
    for line in parts.read_text("utf-8").splitlines():
        if "\t" in line:
            digest, path = line.split("\t")
            files.append(Converted(path, digest, []))
        else:
            files[-1].parts.append(line)
    return files


def _listed(name: str) -> Iterator[Posted]:
    place = ""
    for line in (_HERE / "files" / f"{name}.tsv").read_text("utf-8").splitlines():
        if "\t" not in line:
            place = line
            continue
        digest, size, *paths = line.split("\t")
        known = (None, None) if digest == "-" else (digest, int(size))
        yield Posted(paths[0], f"{place}/{unquote(paths[-1])}", *known)


# MERGED Whether what lies in a folder is what the catalogue lists.
_DAMAGE = (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError)


class Survey(NamedTuple):
    """Paths in the set's folder, or patterns for a set that cannot be fetched."""

    whole: list[str]
    missing: list[str]
    differing: list[str]
    # Converted files with another checksum. They count as whole, as the pin may be what is wrong.
    unlike: list[str]

    @property
    def state(self) -> str:
        if not (self.missing or self.differing):
            return "present"
        return "incomplete" if self.whole or self.differing else "absent"


def survey(data_set: DataSet, folder: Path) -> Survey:
    """Reads every listed file. Those of a set that cannot be fetched only have to be there."""
    found = Survey([], [], [], [])
    for pattern in data_set.expects:
        (found.whole if any(folder.glob(pattern)) else found.missing).append(pattern)
    for file in data_set.files:
        path = folder / file.path
        if not os.path.lexists(path):
            found.missing.append(file.path)
        elif not path.is_file():
            found.differing.append(file.path)
        elif isinstance(file, Converted):
            found.whole.append(file.path)
            if not sha256_of(path).startswith(file.digest):
                found.unlike.append(file.path)
        elif is_whole(file, path, file.is_kept_gzipped):
            found.whole.append(file.path)
        else:
            found.differing.append(file.path)
    return found


def is_whole(file: Posted, path: Path, is_gzipped: bool = False) -> bool:
    try:
        if file.digest:
            return sha256_of(path, is_gzipped).startswith(file.digest)
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except _DAMAGE:
        return False


def sha256_of(path: Path, is_gzipped: bool = False) -> str:
    with gzip.open(path) if is_gzipped else path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
