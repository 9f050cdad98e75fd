"""Whether what lies in a folder is what the catalogue lists."""

import gzip
import hashlib
import os
import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple

from thenwhat.data.catalogue import Converted, DataSet, Posted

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
