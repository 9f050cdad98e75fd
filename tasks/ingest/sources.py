"""List and hash a corpus's files, on this machine or on S3."""

import glob
import json
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from storage.filesystems import is_permission_error, is_remote, open_location, size_of
from storage.identity import digest_of, file_digest
from storage.records import Record
from storage.store import Store
from thenwhat.corpus import has_known_suffix, limits, reader_version
from thenwhat.corpus.discovery import empty_corpus_error, find_files
from thenwhat.corpus.names import is_hidden, is_side_file, suffix_of
from thenwhat.errors import InputError, TransientError
from thenwhat.text import displayable

_STORE_MARKER = "store.json"
_MARKER_BYTES = 1024
# Where a store keeps files that have a corpus's suffixes. Its folder may hold the user's too.
_STORE_OUTPUT = re.compile(
    r"(?P<store>.*)/(?:data/[0-9a-f]{2}/[0-9a-f]{64}\.parquet|models/[0-9a-f]{16}/[^/]+"
    r"|checkpoints/[0-9a-f]{16}-[0-9a-f]{8}/.+|drafts/[a-z]+-[0-9a-f]{32}.*"
    r"|(?:names|versions|runs|artifacts|pool|locations|bases|leases|listings|objects|answers"
    r"|checkpoints)/.+\.json|store\.json|logs/[^/]+\.log|reports/v\d+\.html)"
)


class _CachedDigest(Record):
    digest: str


class _SavedListing(Record):
    locations: list[str]


class Source(NamedTuple):
    """A corpus file: a local path or an S3 object."""

    location: str
    revision: str | None = None  # on S3 its ETag, which changes with its content
    size: int | None = None  # on S3

    def byte_count(self) -> int:
        if self.size is not None:
            return self.size
        return os.path.getsize(self.location) if os.path.isfile(self.location) else 0

    @contextmanager
    def local_copy(self) -> Iterator[Path]:
        """The file's path, or a temporary download of an S3 object."""
        if not is_remote(self.location):
            yield Path(self.location)
            return
        fs, _ = open_location(self.location)
        with tempfile.TemporaryDirectory(prefix="thenwhat-") as folder:
            copy = Path(folder, PurePosixPath(self.location).name)
            if self.byte_count() > limits.FILE_BYTES:
                # It will be refused for its size, so a sparse file spares the download.
                copy.touch()
                os.truncate(copy, self.byte_count())
            else:
                fs.get_file(self.location, str(copy))
            yield copy

    @contextmanager
    def verified_copy(self, digest: str) -> Iterator[Path]:
        """Like `local_copy`, but raise at the end unless the file had this digest throughout."""
        with self.local_copy() as path:
            modified = _modification_time(path)
            yield path
            # The time shows a change that was undone, and the digest one that kept the time.
            if content_digest(path) != digest or _modification_time(path) != modified:
                raise TransientError(f"{self.location} changed while it was being read.")

    def digest(self, store: Store) -> str:
        """Its content digest. An S3 object's is cached by ETag, to spare a download."""
        if not is_remote(self.location):
            return content_digest(Path(self.location))
        key = [self.location, self.revision, *_version_suffix(Path(self.location))]
        record_path = f"objects/{digest_of(key)[:32]}.json"
        if cached := store.try_read(record_path, _CachedDigest):
            return cached.digest
        with self.local_copy() as path:
            digest = content_digest(path)
        fs, _ = open_location(self.location)
        # An object that was replaced since the listing must not be cached under its old ETag.
        if fs.info(self.location)["ETag"].strip('"') == str(self.revision).strip('"'):
            store.replace(record_path, _CachedDigest(digest=digest))
        return digest


class Listing(NamedTuple):
    sources: list[Source]
    unsupported: list[str]  # in no format that we read
    side_files: list[str]  # such as a README
    stores: list[str]  # whose files were skipped


def content_digest(path: Path) -> str:
    """Hash a file with its suffix and reader version, which decide how it is read."""
    if not _can_be_opened(str(path)):
        return digest_of(["unreadable", path.name])
    if (size := path.stat().st_size) > limits.FILE_BYTES:
        return digest_of(["too large", size])
    return digest_of([file_digest(path), suffix_of(path), *_version_suffix(path)])


def _version_suffix(path: Path) -> list[int]:
    """Empty for a reader's first version, so that the digests that stores hold stay valid."""
    version = reader_version(path)
    return [version] if version > 1 else []


def _modification_time(path: Path) -> int | None:
    return path.stat().st_mtime_ns if _can_be_opened(str(path)) else None


def _can_be_opened(location: str) -> bool:
    return os.path.isfile(location) and os.access(location, os.R_OK)


def absolute_entry(entry: str) -> str:
    """Make a corpus entry absolute, so that it means the same from any folder."""
    if is_remote(entry):
        open_location(entry)
        return entry
    path = os.path.expanduser(entry.removeprefix("file://"))
    if os.path.exists(path):
        return os.path.abspath(path)
    return os.path.normpath(os.path.join(glob.escape(os.getcwd()), path))


def list_corpus(corpus: Sequence[str], store: Store) -> Listing:
    """List the files to ingest. A store that lies in a corpus folder is skipped.

    An entry that is a store or lies in one is read, without the files that the store wrote.
    """

    @cache
    def is_store(folder: str) -> bool:
        return _real(folder) == _real(store.root) or _has_store_marker(folder)

    local = [entry for entry in corpus if not is_remote(entry)]
    listing = find_files(local, exclude=lambda folder: is_store(str(folder)))
    sources = {Source(str(path)) for path in listing.files}
    unsupported = {str(path) for path in listing.unsupported}
    side_files = {str(path) for path in listing.side_files}
    stores = {str(folder) for folder in listing.excluded}
    for entry in filter(is_remote, corpus):
        objects, nested_stores = _objects(entry, is_store)
        stores |= nested_stores
        for source in objects:
            path = Path(source.location)
            if is_side_file(path) and source.location not in corpus:
                side_files.add(source.location)
            elif has_known_suffix(path) and (path.suffix or source.location == entry):
                sources.add(source)
            else:
                unsupported.add(source.location)
    named = set(corpus)
    for source in [source for source in sources if source.location not in named]:
        output = _STORE_OUTPUT.fullmatch(_real(source.location))
        if output and is_store(output["store"]):
            sources.remove(source)
            stores.add(output["store"])
    if not sources and stores:
        raise InputError(f"The corpus is empty: {min(stores)} is a store, and is not read as text.")
    if not sources:
        raise empty_corpus_error(corpus, sorted(side_files))
    return Listing(sorted(sources), sorted(unsupported), sorted(side_files), sorted(stores))


def _real(location: str) -> str:
    return location if is_remote(location) else os.path.realpath(location)


def _has_store_marker(folder: str) -> bool:
    """Whether a folder is a store. A `store.json` may be the user's own, or be corrupt."""
    fs, root = open_location(folder)
    try:
        if size_of(fs, f"{root}/{_STORE_MARKER}") is None:
            return False
        marker = fs.cat_file(f"{root}/{_STORE_MARKER}", start=0, end=_MARKER_BYTES)
    except PermissionError:
        return False
    with suppress(ValueError, TypeError, RecursionError):
        if set(json.loads(marker)) - {"checksum"} == {"format"}:
            return True
    return bool(fs.isdir(f"{root}/runs") and fs.isdir(f"{root}/artifacts"))


def confirm_removals(
    store: Store, corpus: Sequence[str], sources: Sequence[Source], stores: Sequence[str] = ()
) -> None:
    """Raise if a file of the last listing is missing from this one, but was not really deleted.

    Side files, and the files in `stores`, were skipped on purpose.
    """
    record_path = f"listings/{digest_of(corpus)[:32]}.json"
    listed = {source.location for source in sources}
    unreadable = {path for path in listed if os.path.lexists(path) and not _can_be_opened(path)}
    listed -= unreadable
    previous = store.try_read(record_path, _SavedListing)
    # Where names ignore case, a file that was renamed so would seem to be still there.
    folded = {displayable(location).casefold() for location in listed}
    missing = [
        path for path in (previous.locations if previous else []) if path.casefold() not in folded
    ]
    if missing:
        # A file that symlinks give several paths is listed under one of them.
        targets = {_real(path) for path in listed}
        skipped = tuple(f"{_real(folder)}/" for folder in stores)
        missing = [path for path in missing if _real(path) not in targets]
        missing = [path for path in missing if not _real(path).startswith(skipped)]
        missing = [path for path in missing if not is_side_file(PurePosixPath(path))]
    unreadable = {displayable(path) for path in unreadable}
    for location in missing:
        if location in unreadable:
            raise TransientError(f"{location} can no longer be opened: repair it, or remove it.")
        if size_of(*open_location(location)) is not None:
            raise TransientError(
                f"The listing of the corpus lacks {location}, which is still there."
            )
    for entry in corpus:
        had_files = any(path.startswith(f"{displayable(entry)}/") for path in missing)
        if had_files and not any(path.startswith(f"{entry}/") for path in listed):
            raise TransientError(f"{entry} has lost all its files: mount it, or leave it out.")
    store.replace(record_path, _SavedListing(locations=sorted(map(displayable, listed))))


def _objects(entry: str, is_store: Callable[[str], bool]) -> tuple[list[Source], set[str]]:
    """The S3 objects that an entry names, holds or matches, and the stores skipped among them."""
    fs, location = open_location(entry)
    prefix = location  # hidden names count only below this
    try:
        objects = fs.find(location, detail=True)
        if not objects and glob.has_magic(location):
            prefix = re.split(r"/[^/]*[*?[]", location)[0]
            for match, info in fs.glob(location, detail=True).items():
                objects |= {match: info} if info["type"] == "file" else fs.find(match, detail=True)
    except FileNotFoundError:
        objects = {}
    except Exception as error:
        if not is_permission_error(error):
            raise
        raise InputError(f"{entry} cannot be listed ({error}).") from error
    if not objects:
        raise InputError(f"No object matches {entry}.")
    depth = prefix.count("/") - 2
    sources, stores = [], set()
    for key, info in objects.items():
        parts = key.split("/")
        if any(not part or is_hidden(part) for part in parts[depth + 1 :]):
            continue
        folders = ["/".join(parts[:end]) for end in range(depth + 2, len(parts))]
        if prefix == location:  # a full listing shows the markers, which saves a request a folder
            folders = [folder for folder in folders if f"{folder}/{_STORE_MARKER}" in objects]
        if enclosing := next(filter(is_store, (f"s3://{folder}" for folder in folders)), None):
            stores.add(enclosing)
        else:
            etag = info.get("ETag") or fs.info(key)["ETag"]
            sources.append(Source(f"s3://{key}", etag, info["size"]))
    return sources, stores
