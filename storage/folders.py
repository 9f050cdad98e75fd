"""Models and checkpoints, which libraries write and read as folders on this machine."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock

from storage.identity import digest_of, file_digest
from storage.records import File
from storage.store import DamageError, Store


def write_folder(
    store: Store, write: Callable[[Path], object], relative: str | None = None
) -> list[File]:
    """Store the files that `write` makes: in `relative`, or else as a model, named by content."""
    drafts = store.local_path("drafts")
    drafts.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f"draft-{uuid.uuid4().hex}", dir=drafts) as draft:
        write(Path(draft))
        digests = {path.name: file_digest(path) for path in sorted(Path(draft).iterdir())}
        relative = relative or f"models/{digest_of(digests)[:16]}"
        files = []
        for name, digest in digests.items():
            made, path = Path(draft, name), f"{relative}/{name}"
            files.append(File(path=path, digest=digest, size=made.stat().st_size))
            if store.is_remote:
                store.fs.put_file(str(made), store.path(path))
            else:
                # safetensors makes its files private, whatever the umask.
                made.chmod(drafts.stat().st_mode & 0o666)
                os.makedirs(store.path(relative), exist_ok=True)
                shutil.move(made, store.path(path))
    return files


def local_folder(store: Store, files: Sequence[File]) -> Path:
    """The folder of these files. From a remote store they are fetched once a machine."""
    folder = store.local_path(files[0].path).parent
    if store.is_remote:
        with FileLock(f"{folder}.lock"):
            folder.mkdir(parents=True, exist_ok=True)
            for file in files:
                if not store.local_path(file.path).exists():
                    _fetch(store, file)
    return folder


def _fetch(store: Store, file: File) -> None:
    draft = store.local_path(f"{file.path}.partial")
    try:
        store.fs.get_file(store.path(file.path), str(draft))
    except FileNotFoundError:
        raise DamageError(store.path(file.path)) from None
    if file_digest(draft) != file.digest:
        draft.unlink()
        raise DamageError(store.path(file.path))
    draft.replace(store.local_path(file.path))
