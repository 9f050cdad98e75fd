"""Digests that are the same on every machine, under every root."""

import hashlib
import json
from functools import lru_cache
from pathlib import Path

_SMALLEST_CACHED_BYTES = 2**20


def digest_of(value: object) -> str:
    """Hash plain JSON values. Anything unstable, such as a path or a set, raises."""
    canonical = json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False)
    return hashlib.sha256(canonical.encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def cached_file_digest(path: Path) -> str:
    """For weights, which a worker asks for at each shard: hashed again only if the file changes."""
    stat = path.stat()
    if stat.st_size < _SMALLEST_CACHED_BYTES:
        return file_digest(path)
    return _digest_of_version(path, (stat.st_ino, stat.st_size, stat.st_ctime_ns))


@lru_cache
def _digest_of_version(path: Path, _version: tuple[int, ...]) -> str:
    return file_digest(path)


def folder_digest(folder: Path) -> str:
    """Of a model's files. Its card and other notes may change without changing the model."""
    files = (path for path in folder.iterdir() if path.is_file() and path.suffix != ".md")
    return digest_of({path.name: file_digest(path) for path in files if path.name[0] != "."})
