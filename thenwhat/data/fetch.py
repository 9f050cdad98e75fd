"""Bring a set's folder up to the catalogue. A file gets its name only once it is whole."""

import gzip
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import httpx
from filelock import FileLock, Timeout

from thenwhat.data.catalogue import Converted, DataSet, Posted, is_whole, survey
from thenwhat.data.converting import convert
from thenwhat.data.download import address, connect, download
from thenwhat.errors import InputError, ThenwhatError, TransientError

# The file's number, how many are to be fetched, and the bytes of it so far.
Show = Callable[[int, int, int], None]


def fetch(
    data_set: DataSet, folder: Path, mirror: str | None = None, show: Show = lambda *_: None
) -> int:
    """How many files it had to fetch."""
    found = survey(data_set, folder)
    if found.state == "present":
        return 0
    if data_set.get:
        raise InputError(f"{data_set.name} cannot be fetched: {data_set.instructions(folder)}.")
    if differing := found.differing:
        others = f" (and so do {len(differing) - 1:,} more)" * (len(differing) > 1)
        raise InputError(
            f"{folder / differing[0]} differs from the posted file{others}: "
            "move it away or delete it, and fetch again."
        )
    wanted = [file for file in data_set.files if file.path in found.missing]
    try:
        with connect(mirror) as client, FileLock(folder.with_name(f".{folder.name}.lock"), 0):
            for number, file in enumerate(wanted, start=1):
                path, show_size = folder / file.path, partial(show, number, len(wanted))
                if isinstance(file, Converted):
                    _make_file(client, data_set.name, file, path, show_size)
                else:
                    _fetch_file(client, file, path, show_size)
    except Timeout:
        raise TransientError(f"Another command is fetching into {folder}: wait for it.") from None
    return len(wanted)


def _fetch_file(
    client: httpx.Client, file: Posted, path: Path, show: Callable[[int], None]
) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Hidden, so that no corpus or benchmark reads it.
    draft = path.with_name(f".{path.name}.partial")
    # The first try may have gone on from bytes that were wrong.
    for _ in range(2):
        download(client, file.source, file.size, draft, show)
        if is_whole(file, draft):
            return _put_in_place(draft, path, file.is_kept_gzipped)
        draft.unlink()
    flaw = "does not have the pinned checksum" if file.digest else "is not a whole zip file"
    raise ThenwhatError(f"{address(client, file.source)} {flaw}, so it was not kept.")


def _make_file(
    client: httpx.Client, name: str, file: Converted, path: Path, show: Callable[[int], None]
) -> None:
    sources = path.with_name(f".{path.name}.sources")
    draft = sources / "converted"
    draft.write_bytes(convert(client, name, file, sources, show))
    _put_in_place(draft, path)
    shutil.rmtree(sources)


def _put_in_place(draft: Path, path: Path, is_kept_gzipped: bool = False) -> None:
    ready = draft
    if is_kept_gzipped:
        ready = draft.with_suffix(".packed")
        ready.write_bytes(gzip.compress(draft.read_bytes(), mtime=0))
    if path.exists():
        raise InputError(f"{path} appeared while it was being fetched, and was left as it is.")
    ready.rename(path)
    draft.unlink(missing_ok=True)
