"""Download the files that a dataset's folder lacks. A file gets its name once it is verified."""

import gzip
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import httpx
from filelock import FileLock, Timeout

from thenwhat.data.catalogue import ConvertedFile, DataSet, RemoteFile, check_folder, is_intact
from thenwhat.data.converting import convert
from thenwhat.data.download import connect, download, url_of
from thenwhat.errors import InputError, ThenwhatError, TransientError

# The file's number, how many are to be fetched, and the bytes of it so far.
OnProgress = Callable[[int, int, int], None]


def fetch(
    data_set: DataSet,
    folder: Path,
    mirror: str | None = None,
    on_progress: OnProgress = lambda *_: None,
) -> int:
    """Fetch the missing files, and return how many there were."""
    status = check_folder(data_set, folder)
    if status.state == "present":
        return 0
    if data_set.get:
        raise InputError(f"{data_set.name} cannot be fetched: {data_set.instructions(folder)}.")
    if differing := status.differing:
        others = f" (and so do {len(differing) - 1:,} more)" if len(differing) > 1 else ""
        raise InputError(
            f"{folder / differing[0]} differs from the posted file{others}: "
            "move it away or delete it, and fetch again."
        )
    missing = [file for file in data_set.files if file.path in status.missing]
    try:
        with connect(mirror) as client, FileLock(folder.with_name(f".{folder.name}.lock"), 0):
            for number, file in enumerate(missing, start=1):
                path, on_bytes = folder / file.path, partial(on_progress, number, len(missing))
                if isinstance(file, ConvertedFile):
                    _convert_file(client, data_set.name, file, path, on_bytes)
                else:
                    _fetch_file(client, file, path, on_bytes)
    except Timeout:
        raise TransientError(f"Another command is fetching into {folder}: wait for it.") from None
    return len(missing)


def _fetch_file(
    client: httpx.Client, file: RemoteFile, path: Path, on_progress: Callable[[int], None]
) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Hidden, so that no corpus or benchmark reads it.
    temporary = path.with_name(f".{path.name}.partial")
    # The first attempt may have resumed from corrupt bytes.
    for _ in range(2):
        download(client, file.source, file.size, temporary, on_progress)
        if is_intact(file, temporary):
            return _put_in_place(temporary, path, file.is_kept_gzipped)
        temporary.unlink()
    reason = "does not have the pinned checksum" if file.digest else "is not a whole zip file"
    raise ThenwhatError(f"{url_of(client, file.source)} {reason}, so it was not kept.")


def _convert_file(
    client: httpx.Client,
    name: str,
    file: ConvertedFile,
    path: Path,
    on_progress: Callable[[int], None],
) -> None:
    sources = path.with_name(f".{path.name}.sources")
    temporary = sources / "converted"
    temporary.write_bytes(convert(client, name, file, sources, on_progress))
    _put_in_place(temporary, path)
    shutil.rmtree(sources)


def _put_in_place(temporary: Path, path: Path, is_kept_gzipped: bool = False) -> None:
    ready = temporary
    if is_kept_gzipped:
        ready = temporary.with_suffix(".packed")
        ready.write_bytes(gzip.compress(temporary.read_bytes(), mtime=0))
    if path.exists():
        raise InputError(f"{path} appeared while it was being fetched, and was left as it is.")
    ready.rename(path)
    temporary.unlink(missing_ok=True)
