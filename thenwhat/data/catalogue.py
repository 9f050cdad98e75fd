"""The data sets, and where each of their files is posted.

In `files/NAME.tsv` a line with no tab is a place on GitHub, OWNER/REPOSITORY/COMMIT[/FOLDER]. Each
line below it is a file: the start of its SHA-256, its size, its path in the set's folder, and its
path at that place if that is another, in which %XX is a byte, as in a URL. A dash stands for
what is not known.

In `parts/NAME.tsv` a line with a tab is a converted file: the start of its SHA-256, and its path.
Each line below it is a part of it, for which `thenwhat.data.NAME` knows the sources.
"""

import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from thenwhat.errors import InputError
from thenwhat.formats import check_format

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
