"""Digests that are the same on every machine, under every root."""

import hashlib
import json
from pathlib import Path


def digest_of(value: object) -> str:
    """Hash plain JSON values. Anything unstable, such as a path or a set, raises."""
    canonical = json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False)
    return hashlib.sha256(canonical.encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_digest(folder: Path) -> str:
    """Of a model's files. Its card and other notes may change without changing the model."""
    files = (path for path in folder.iterdir() if path.is_file() and path.suffix != ".md")
    return digest_of({path.name: file_digest(path) for path in files if path.name[0] != "."})
