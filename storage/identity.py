"""Digests, and the paths that they give. They are the same on every machine and in every store."""

import hashlib
import json
from functools import lru_cache
from pathlib import Path

from thenwhat.models.record import SCORES_FILE

_MIN_CACHED_BYTES = 2**20


def digest_of(value: object) -> str:
    """Hash plain JSON values. Anything unstable, such as a path or a set, raises."""
    canonical = json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False)
    return hashlib.sha256(canonical.encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def cached_file_digest(path: Path) -> str:
    """Hash a large file once until it changes, since a worker asks for weights at each shard."""
    stat = path.stat()
    if stat.st_size < _MIN_CACHED_BYTES:
        return file_digest(path)
    return _digest_of_version(path, (stat.st_ino, stat.st_size, stat.st_ctime_ns))


@lru_cache
def _digest_of_version(path: Path, _version: tuple[int, ...]) -> str:
    return file_digest(path)


def table_path(digest: str) -> str:
    """Where a store keeps the Parquet file with this SHA-256."""
    return f"data/{digest[:2]}/{digest}.parquet"


def model_folder(digests: dict[str, str]) -> str:
    """Where a store keeps the model whose files have these digests, by name."""
    return f"models/{digest_of(digests)[:16]}"


def folder_digest(folder: Path) -> str:
    """Hash a model's files, but not its card and scores, which may change without changing it."""
    files = (path for path in folder.iterdir() if path.is_file() and path.name[0] != ".")
    files = (path for path in files if path.suffix != ".md" and path.name != SCORES_FILE)
    return digest_of({path.name: file_digest(path) for path in files})
