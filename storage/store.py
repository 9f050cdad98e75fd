"""A store's files: JSON records and content-addressed Parquet, each written atomically."""

import contextlib
import errno
import hashlib
import json
import os
import re
import unicodedata
import uuid
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from storage import migrations
from storage.filesystems import (
    is_permission_error,
    is_remote,
    is_write_conflict,
    open_location,
    size_of,
)
from storage.identity import digest_of, table_path
from storage.records import FORMAT, File, Output, Record, as_utf8, checksum_of
from thenwhat.environment import cache_home
from thenwhat.errors import InputError, ThenwhatError, check_format
from thenwhat.urls import redact

DEFAULT_STORE = "./thenwhat-store"
_MARKER = "store.json"
_BATCH_ROWS = 4096
# Not `._1.json` or `1 (copy).json`, which operating systems and sync clients leave beside records.
_RECORD_FILE = re.compile(r"[^.\s()][^\s()]*\.json")
_NO_HARD_LINKS = (errno.EPERM, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS)
_Record = TypeVar("_Record", bound=Record)


class CorruptArtifactError(ThenwhatError):
    """A stored file is missing, unreadable, or does not match its digest."""

    def __init__(self, path: str) -> None:
        super().__init__(path)

    def __str__(self) -> str:
        return f"{self.args[0]} is damaged or missing: `thenwhat verify` says how to repair it."


class ForeignFileError(CorruptArtifactError):
    """Valid JSON with no format or checksum, so most likely a file of the user's."""


class FileInfo(NamedTuple):
    size: int
    modified: float


class Store:
    """A folder or an S3 prefix. Its methods take paths that are relative to its root."""

    def __init__(self, url: str) -> None:
        self.fs, self.root = open_location(url)
        self.is_remote = is_remote(self.root)
        # Otherwise a mistyped URL would become a folder, whose name every command prints.
        if not self.is_remote and redact(url) != url and not os.path.isdir(self.root):
            raise InputError(f"{url} is neither a folder nor an s3:// URL.")

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        """Pickle only the URL, so that each process connects with its own credentials."""
        return type(self), (self.root,)

    @classmethod
    def existing(cls, url: str) -> Self:
        store = cls(url)
        with store.opening():
            if not store._has_marker():
                raise InputError(
                    f"There is no store at {url}: make one with `thenwhat run CORPUS`."
                )
        return store

    def initialise(self) -> None:
        with self.opening():
            has_marker = self._has_marker()
            self.require_exclusive_create()
            if not has_marker:
                self.create(_MARKER, Record())

    def require_exclusive_create(self) -> None:
        """Check that `create` is atomic, or two runs could overwrite each other's records."""
        probe = f"drafts/probe-{uuid.uuid4().hex}/probe.json"
        try:
            if not self.create(probe, Record()) or self.create(probe, Record(format=0)):
                raise InputError(f"{self.root} ignores conditional writes, which a store needs.")
        finally:
            self.remove([probe])

    def _has_marker(self) -> bool:
        try:
            return self.read(_MARKER, Record) is not None
        except CorruptArtifactError as error:
            raise ThenwhatError(
                f"{self.path(_MARKER)} is damaged, or is not a store's. If this is a store, repair "
                f'it by making that file hold just {{"format": {FORMAT}}}.'
            ) from error

    @contextlib.contextmanager
    def opening(self) -> Iterator[None]:
        """Turn permanent errors into an InputError, and let an outage through to be retried."""
        try:
            yield
        except Exception as error:
            wrong_place = (FileNotFoundError, FileExistsError, NotADirectoryError)
            if not (is_permission_error(error) or isinstance(error, wrong_place)):
                raise
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"{self.root} cannot be the store ({reason}).") from error

    def path(self, relative: str) -> str:
        return f"{self.root}/{relative}"

    def local_path(self, relative: str) -> Path:
        """A path on this machine: in the store if that is local, and else in the user's cache."""
        if not self.is_remote and as_utf8(self.root) == self.root:
            return Path(self.path(relative))
        cached = Path(cache_home(), "thenwhat", digest_of(self.root)[:16])
        if not self.is_remote:
            # DuckDB, safetensors and tokenizers take only UTF-8 paths, so they go through a link.
            cached.parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(FileExistsError):
                cached.symlink_to(self.root)
        return cached / relative

    def names_in(self, folder: str) -> list[str]:
        """The names of the records in a folder, without `.json`."""
        try:
            paths = self.fs.ls(self.path(folder), detail=False)
        except (FileNotFoundError, NotADirectoryError):
            return []
        return sorted(Path(path).stem for path in paths if is_record_file(path))

    def numbers_in(self, folder: str) -> list[int]:
        """The sorted numbers of the records in a folder that are named by a number."""
        return sorted(int(name) for name in self.names_in(folder) if name.isdecimal())

    def records_in(
        self, folder: str, kind: type[_Record], name_of: Callable[[_Record], str]
    ) -> list[_Record]:
        """Read a folder's records, skipping foreign files and copies under another name."""
        records = []
        for name in self.names_in(folder):
            with contextlib.suppress(ForeignFileError):
                record = self.read(f"{folder}/{name}.json", kind)
                # macOS may list a name decomposed.
                if record and _nfc(name_of(record)) == _nfc(name):
                    records.append(record)
        return records

    def files_under(self, folder: str) -> dict[str, FileInfo]:
        prefix_length = len(self.fs._strip_protocol(self.root)) + 1
        return {
            path[prefix_length:]: FileInfo(
                info["size"], info["LastModified"].timestamp() if self.is_remote else info["mtime"]
            )
            for path, info in self.fs.find(self.path(folder), detail=True).items()
            if info["type"] != "directory"  # some S3 servers list a folder that was emptied
        }

    def read(self, relative: str, kind: type[_Record]) -> _Record | None:
        """Read, verify and migrate a record. Return None if there is none."""
        path = self.path(relative)
        try:
            content = self.fs.cat_file(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        try:
            values = json.loads(content)
            if relative != _MARKER and "format" not in values and "checksum" not in values:
                raise ForeignFileError(path)
            if values.pop("checksum", None) not in (None, checksum_of(values)):  # it is optional
                raise CorruptArtifactError(path)
            check_format(values, FORMAT, path)
            return kind.model_validate(migrations.upgrade_record(self, relative, values))
        except InputError:
            raise
        except (ValueError, AttributeError, KeyError, TypeError, RecursionError) as error:
            raise CorruptArtifactError(path) from error

    def try_read(self, relative: str, kind: type[_Record]) -> _Record | None:
        """Like `read`, but a corrupt record counts as missing. For those that can be rebuilt."""
        with contextlib.suppress(CorruptArtifactError):
            return self.read(relative, kind)
        return None

    def create(self, relative: str, record: Record) -> bool:
        """Write a record unless it exists. Of two that try at once, exactly one succeeds."""
        path, content = self.path(relative), record.serialise()
        try:
            if self.is_remote:
                self.fs.pipe_file(path, content, mode="create")
            else:
                with self._temporary(relative, content) as temporary:
                    self._link(temporary, path)
        except OSError as error:
            if not is_write_conflict(error):
                raise
            # A request whose answer was lost is sent again, and finds its own record.
            return size_of(self.fs, path) == len(content) and self.fs.cat_file(path) == content
        return True

    def _link(self, temporary: Path, path: str) -> None:
        try:
            os.link(temporary, path)
        except OSError as error:
            if error.errno not in _NO_HARD_LINKS:
                raise
            raise InputError(
                f"{self.root} cannot be the store, since its file system has no hard links (FAT, "
                "exFAT and many mounts of cloud storage have none): use another disk, or s3://."
            ) from error

    def replace(self, relative: str, record: Record) -> None:
        self.write(relative, record.serialise())

    def write(self, relative: str, content: bytes) -> None:
        if self.is_remote:
            self.fs.pipe_file(self.path(relative), content)
        else:
            with self._temporary(relative, content) as temporary:
                os.replace(temporary, self.path(relative))

    @contextlib.contextmanager
    def _temporary(self, relative: str, content: bytes) -> Iterator[Path]:
        temporary = Path(f"{self.path(relative)}.{uuid.uuid4().hex}.partial")
        try:
            self.fs.pipe_file(str(temporary), content)
            yield temporary
        finally:
            temporary.unlink(missing_ok=True)

    def remove(self, relatives: Iterable[str]) -> None:
        """Remove files, if they are there, and the folders that this leaves empty."""
        for relative in relatives:
            with contextlib.suppress(FileNotFoundError):
                self.fs.rm_file(self.path(relative))
            for folder in [] if self.is_remote else Path(relative).parents[:-2]:
                with contextlib.suppress(OSError):
                    os.rmdir(self.path(str(folder)))

    def write_table(self, table: pa.Table) -> File:
        sink = pa.BufferOutputStream()
        pq.write_table(table, sink, compression="zstd")
        content = sink.getvalue().to_pybytes()
        digest = hashlib.sha256(content).hexdigest()
        relative = table_path(digest)
        self.write(relative, content)
        return File(path=relative, digest=digest, size=len(content), rows=len(table))

    def write_rows(
        self, rows: Iterable[dict[str, Any]], schema: pa.Schema, per_file: int = 100_000
    ) -> list[File]:
        stream, files = iter(rows), []
        while chunk := list(islice(stream, per_file)):
            files.append(self.write_table(pa.Table.from_pylist(chunk, schema)))
        return files

    def read_table(self, file: File, columns: list[str] | None = None) -> pa.Table:
        return migrations.upgrade_table(self._parquet(file).read(columns))

    def read_batches(self, file: File, columns: list[str]) -> Iterator[pa.RecordBatch]:
        """Stream a table, holding only the compressed file in memory."""
        return self._parquet(file).iter_batches(_BATCH_ROWS, columns=columns, use_threads=False)

    def read_verified(self, relative: str, digest: str) -> bytes:
        """Read a file, and raise unless it has this SHA-256."""
        try:
            content: bytes = self.fs.cat_file(self.path(relative))
        except FileNotFoundError:
            content = b""
        if hashlib.sha256(content).hexdigest() != digest:
            raise CorruptArtifactError(self.path(relative))
        return content

    def _parquet(self, file: File) -> pq.ParquetFile:
        # A copy that Arrow owns: if its threads free Python's bytes at exit, the process aborts.
        owned = pa.BufferOutputStream()
        owned.write(self.read_verified(file.path, file.digest))
        return pq.ParquetFile(pa.BufferReader(owned.getvalue()))

    def read_rows(self, files: Iterable[File]) -> Iterator[dict[str, Any]]:
        for file in files:
            yield from self.read_table(file).to_pylist()

    def has_files(self, output: Output) -> bool:
        """Whether every file is still there, at its size."""
        return all(size_of(self.fs, self.path(f.path)) == f.size for f in output.all_files())

    def check_file(self, file: File) -> str | None:
        """Read a whole file, and return why it is corrupt, or None if it is intact."""
        size = size_of(self.fs, self.path(file.path))
        if size != file.size:
            return "missing" if size is None else f"{size:,} bytes, not {file.size:,}"
        return None if self.digest(file.path) == file.digest else "changed content"

    def digest(self, relative: str) -> str:
        digest = hashlib.sha256()
        with self.fs.open(self.path(relative)) as opened:
            while block := opened.read(2**22):
                digest.update(block)
        return digest.hexdigest()


def is_store(folder: Path) -> bool:
    return (folder / _MARKER).is_file()


def is_record_file(path: str) -> bool:
    return bool(_RECORD_FILE.fullmatch(path.rpartition("/")[2]))


def _nfc(name: str) -> str:
    return unicodedata.normalize("NFC", name)
