"""A corpus's files, on this machine or on S3."""

import glob
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from storage.filesystems import is_refusal, is_remote, open_location, size_of
from storage.identity import digest_of, file_digest
from storage.records import Record
from storage.store import Store
from thenwhat.corpus import has_known_suffix, is_hidden, limits, suffix_of
from thenwhat.corpus.files import empty_corpus, find_files
from thenwhat.errors import InputError, PassingFault


class _Known(Record):
    digest: str


class _Listed(Record):
    locations: list[str]


class Source(NamedTuple):
    location: str
    revision: str | None = None  # on S3 its ETag, which changes with its content
    size: int | None = None  # on S3

    def byte_count(self) -> int:
        if self.size is not None:
            return self.size
        return os.path.getsize(self.location) if os.path.isfile(self.location) else 0

    @contextmanager
    def on_this_machine(self) -> Iterator[Path]:
        if not is_remote(self.location):
            yield Path(self.location)
            return
        fs, _ = open_location(self.location)
        with tempfile.TemporaryDirectory(prefix="thenwhat-") as folder:
            copy = Path(folder, PurePosixPath(self.location).name)
            if self.byte_count() > limits.FILE_BYTES:
                # It is refused for its size, which an empty file can be given at no cost.
                copy.touch()
                os.truncate(copy, self.byte_count())
            else:
                fs.get_file(self.location, str(copy))
            yield copy

    def digest(self, store: Store) -> str:
        """The store remembers an object's, so that an unchanged corpus is not downloaded."""
        if not is_remote(self.location):
            return content_digest(Path(self.location))
        memory = f"objects/{digest_of([self.location, self.revision])[:32]}.json"
        if known := store.read_if_whole(memory, _Known):
            return known.digest
        with self.on_this_machine() as path:
            digest = content_digest(path)
        store.replace(memory, _Known(digest=digest))
        return digest


class Listing(NamedTuple):
    sources: list[Source]
    passed_over: list[str]  # in no format that we read


def content_digest(path: Path) -> str:
    """The suffix is part of what a file holds: it says how the bytes are read."""
    if not _can_be_opened(str(path)):
        return digest_of(["unreadable", path.name])
    if (size := path.stat().st_size) > limits.FILE_BYTES:
        return digest_of(["too large", size])
    return digest_of([file_digest(path), suffix_of(path)])


def _can_be_opened(location: str) -> bool:
    return os.path.isfile(location) and os.access(location, os.R_OK)


def anchored(entry: str) -> str:
    """A corpus entry that means the same from any folder."""
    if is_remote(entry):
        open_location(entry)
        return entry
    path = os.path.expanduser(entry.removeprefix("file://"))
    if os.path.exists(path):
        return os.path.abspath(path)
    return os.path.normpath(os.path.join(glob.escape(os.getcwd()), path))


def list_corpus(corpus: Sequence[str], store: Store) -> Listing:
    local = [entry for entry in corpus if not is_remote(entry)]
    files, passed_over = find_files(local, None if store.is_remote else Path(store.root))
    sources, others = {Source(str(path)) for path in files}, set(map(str, passed_over))
    for entry in filter(is_remote, corpus):
        for source in _objects(entry):
            path = Path(source.location)
            if source.location.startswith(f"{store.root}/"):
                continue
            if has_known_suffix(path) and (path.suffix or source.location == entry):
                sources.add(source)
            else:
                others.add(source.location)
    if not sources:
        raise empty_corpus(corpus)
    return Listing(sorted(sources), sorted(others))


def confirm_removals(store: Store, corpus: Sequence[str], sources: Sequence[Source]) -> None:
    """A file that the last listing had is removed only if it is not there when asked for."""
    memory = f"listings/{digest_of(corpus)[:32]}.json"
    listed = {one.location for one in sources}
    unreadable = {one for one in listed if os.path.lexists(one) and not _can_be_opened(one)}
    listed -= unreadable
    last = store.read_if_whole(memory, _Listed)
    # Where names ignore case, a file that was renamed so would seem to be still there.
    folded = {location.casefold() for location in listed}
    gone = [one for one in (last.locations if last else []) if one.casefold() not in folded]
    for location in gone:
        if location in unreadable:
            raise PassingFault(f"{location} can no longer be opened: mend it, or remove it.")
        if size_of(*open_location(location)) is not None:
            raise PassingFault(f"The listing of the corpus lacks {location}, which is still there.")
    for entry in corpus:
        had, has = (any(one.startswith(f"{entry}/") for one in some) for some in (gone, listed))
        if had and not has:
            raise PassingFault(f"{entry} has lost all its files: mount it, or leave it out.")
    store.replace(memory, _Listed(locations=sorted(listed)))


def _objects(entry: str) -> list[Source]:
    """The object of that name, or those under it, or those that it matches. Errors get out."""
    fs, location = open_location(entry)
    named = location  # what lies below this is hidden by a dot
    try:
        found = fs.find(location, detail=True)
        if not found and glob.has_magic(location):
            named = re.split(r"/[^/]*[*?[]", location)[0]
            for match, info in fs.glob(location, detail=True).items():
                found |= {match: info} if info["type"] == "file" else fs.find(match, detail=True)
    except FileNotFoundError:
        found = {}
    except Exception as error:
        if not is_refusal(error):
            raise
        raise InputError(f"{entry} cannot be listed ({error}).") from error
    if not found:
        raise InputError(f"No object matches {entry}.")
    depth = named.count("/") - 2
    return [
        Source(f"s3://{key}", info.get("ETag") or fs.info(key)["ETag"], info["size"])
        for key, info in found.items()
        if not any(not part or is_hidden(part) for part in key.split("/")[depth + 1 :])
    ]
