"""Models and checkpoints, which libraries write and read as folders on this machine."""

import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock

from storage import artifacts
from storage.identity import cached_file_digest, file_digest, model_folder
from storage.records import File, Manifest, Output
from storage.store import CorruptArtifactError, Store, is_record_file, is_store


def write_folder(
    store: Store, write: Callable[[Path], object], relative: str | None = None
) -> list[File]:
    """Store the files that `write` creates: in `relative`, or else as a model, named by content."""
    drafts = store.local_path("drafts")
    drafts.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f"draft-{uuid.uuid4().hex}", dir=drafts) as temporary:
        write(Path(temporary))
        digests = {path.name: file_digest(path) for path in sorted(Path(temporary).iterdir())}
        relative = relative or model_folder(digests)
        files = []
        for name, digest in digests.items():
            written, path = Path(temporary, name), f"{relative}/{name}"
            files.append(File(path=path, digest=digest, size=written.stat().st_size))
            if store.is_remote:
                store.fs.put_file(str(written), store.path(path))
            else:
                # safetensors makes its files private, whatever the umask.
                written.chmod(drafts.stat().st_mode & 0o666)
                os.makedirs(store.path(relative), exist_ok=True)
                shutil.move(written, store.path(path))
    return files


def local_folder(store: Store, files: Sequence[File]) -> Path:
    """Verify these files and return their folder. A remote store's are cached on this machine."""
    folder = store.local_path(files[0].path).parent
    if store.is_remote:
        with FileLock(f"{folder}.lock"):
            folder.mkdir(parents=True, exist_ok=True)
            for file in files:
                if not _is_intact(store, file):
                    _fetch(store, file)
    elif corrupt := next((file for file in files if not _is_intact(store, file)), None):
        raise CorruptArtifactError(store.path(corrupt.path))
    return folder


def verified_folder(folder: Path) -> Path:
    """Return a model folder that a user named, after verifying it if it is inside a store."""
    if (store := _store_holding(resolved := folder.resolve())) is None:
        return folder
    relative = f"models/{resolved.name}"
    digests = {path.name: cached_file_digest(path) for path in resolved.iterdir() if path.is_file()}
    if relative == model_folder(digests):
        return store.local_path(relative)
    # It may only have gained a file, such as .DS_Store, so the records say which ones count.
    for path in [*store.files_under("artifacts/train"), *store.files_under("bases")]:
        output = store.try_read(path, Output) if is_record_file(path) else None
        files = output.files.get("model") if output else None
        if files and files[0].path.startswith(f"{relative}/"):
            return local_folder(store, files)
    raise CorruptArtifactError(str(folder))


def stored_model(folder: Path) -> tuple[Store, Manifest] | None:
    """The store and the manifest of a trained model, if this is its folder in a local store."""
    if (store := _store_holding(resolved := folder.resolve())) is None:
        return None
    paths = filter(is_record_file, sorted(store.files_under("artifacts/train")))
    for model in filter(None, (artifacts.read_manifest(store, path) for path in paths)):
        if folder_of(model) == f"models/{resolved.name}":
            return store, model
    return None


def folder_of(model: Manifest) -> str:
    """Where a trained model's files are, relative to its store."""
    return model.files["model"][0].path.rpartition("/")[0]


def _store_holding(folder: Path) -> Store | None:
    is_named_by_content = re.fullmatch("models/[0-9a-f]{16}", f"{folder.parent.name}/{folder.name}")
    root = folder.parent.parent
    return Store(str(root)) if is_named_by_content and is_store(root) else None


def _is_intact(store: Store, file: File) -> bool:
    path = store.local_path(file.path)
    return path.is_file() and cached_file_digest(path) == file.digest


def _fetch(store: Store, file: File) -> None:
    download = store.local_path(f"{file.path}.partial")
    try:
        store.fs.get_file(store.path(file.path), str(download))
    except FileNotFoundError:
        raise CorruptArtifactError(store.path(file.path)) from None
    if file_digest(download) != file.digest:
        download.unlink()
        raise CorruptArtifactError(store.path(file.path))
    download.replace(store.local_path(file.path))
