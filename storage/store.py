"""A store's files: JSON records and content-addressed Parquet, each written whole or not at all."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, Self, TypeVar

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
from fsspec.implementations.local import LocalFileSystem

from storage.identity import file_digest
from storage.records import FORMAT, File, Output, Record
from thenwhat.errors import InputError, ThenwhatError
from thenwhat.formats import check_format

_MARKER = "store.json"
_Record = TypeVar("_Record", bound=Record)


class Store:
    def __init__(self, url: str) -> None:
        protocol, _ = fsspec.core.split_protocol(url)
        if protocol not in (None, "file"):
            raise InputError(f"The store must be a local folder; {protocol}:// is not supported.")
        self.fs = LocalFileSystem(auto_mkdir=True)
        self.root: str = self.fs._strip_protocol(url)

    @classmethod
    def existing(cls, url: str) -> Self:
        store = cls(url)
        if store.read(_MARKER, Record) is None:
            raise InputError(f"There is no store at {url}: make one with `thenwhat run CORPUS`.")
        return store

    def initialise(self) -> None:
        try:
            if self.read(_MARKER, Record) is None:
                self.create(_MARKER, Record())
        except OSError as error:
            raise InputError(f"{self.root} cannot be the store ({error.strerror}).") from error

    def path(self, relative: str) -> str:
        return f"{self.root}/{relative}"

    def local_path(self, relative: str) -> Path:
        return Path(self.path(relative))

    def names_in(self, folder: str) -> list[str]:
        """The records in a folder, without `.json`."""
        paths = self.fs.ls(self.path(folder)) if self.fs.isdir(self.path(folder)) else []
        return sorted(Path(path).stem for path in paths if path.endswith(".json"))

    def read(self, relative: str, kind: type[_Record]) -> _Record | None:
        path = self.path(relative)
        if not self.fs.isfile(path):
            return None
        try:
            return kind.model_validate(
                check_format(json.loads(self.fs.cat_file(path)), FORMAT, path)
            )
        except InputError:
            raise
        except ValueError as error:
            raise ThenwhatError(f"The record {path} is damaged.") from error

    def create(self, relative: str, record: Record) -> bool:
        """Write a record unless it exists. Of two that try at once, exactly one succeeds."""
        draft = self._draft(relative, record.model_dump_json(indent=1).encode())
        try:
            os.link(draft, self.path(relative))
        except FileExistsError:
            return False
        finally:
            self.fs.rm_file(draft)
        return True

    def replace(self, relative: str, record: Record) -> None:
        draft = self._draft(relative, record.model_dump_json(indent=1).encode())
        os.replace(draft, self.path(relative))

    def write_table(self, table: pa.Table) -> File:
        sink = pa.BufferOutputStream()
        pq.write_table(table, sink, compression="zstd")
        content = sink.getvalue().to_pybytes()
        digest = hashlib.sha256(content).hexdigest()
        relative = f"data/{digest[:2]}/{digest}.parquet"
        os.replace(self._draft(relative, content), self.path(relative))
        return File(path=relative, digest=digest, size=len(content), rows=len(table))

    def write_rows(
        self, rows: Iterable[dict[str, Any]], schema: pa.Schema, per_file: int = 100_000
    ) -> list[File]:
        stream, files = iter(rows), []
        while chunk := list(islice(stream, per_file)):
            files.append(self.write_table(pa.Table.from_pylist(chunk, schema)))
        return files

    def read_rows(self, files: Iterable[File]) -> Iterator[dict[str, Any]]:
        for file in files:
            with self.fs.open(self.path(file.path)) as opened:
                yield from pq.read_table(opened).to_pylist()

    def describe_folder(self, relative: str) -> list[File]:
        return [
            File(path=f"{relative}/{path.name}", digest=file_digest(path), size=path.stat().st_size)
            for path in sorted(self.local_path(relative).iterdir())
        ]

    def holds(self, output: Output) -> bool:
        """Whether every file is still there, at its size."""
        return all(
            self.fs.isfile(path := self.path(file.path)) and self.fs.size(path) == file.size
            for files in output.files.values()
            for file in files
        )

    def _draft(self, relative: str, content: bytes) -> str:
        draft = f"{self.path(relative)}.{uuid.uuid4().hex}.partial"
        self.fs.pipe_file(draft, content)
        return draft
