"""DuckDB connections and views over a store's Parquet files, verified as they are read."""

import contextlib
import io
import uuid
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

import duckdb
import fsspec
import pyarrow as pa

from storage import artifacts, migrations, schemas
from storage.records import File, Manifest, as_utf8
from storage.runs import RunRecord
from storage.store import Store
from thenwhat.environment import usable_cpus

# Few, so that the memory that a stage needs does not grow with the machine.
THREADS = min(usable_cpus(), 4)
# view: the stage that writes it, and its schema
_VIEWS = {
    "events": ("extract", schemas.EVENTS),
    "set_aside": ("extract", schemas.SET_ASIDE),
    "chains": ("chain", schemas.CHAINS),
    "predictions": ("evaluate", schemas.PREDICTIONS),
    "scores": ("report", schemas.SCORES),
}
_CACHED_FILES = 8
_LOCATIONS = pa.schema({"file": schemas.TEXT, "location": schemas.TEXT})


class _VerifiedTables(fsspec.AbstractFileSystem):
    """A store's tables for DuckDB, which checks no checksum, not even Parquet's own.

    A file is checked against the digest in its name when a query opens it, and not before.
    """

    protocol = "store"
    cachable = False

    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store = store
        self.error: Exception | None = None
        # DuckDB opens a file several times in a row: for its size, its footer and its rows.
        self._content = lru_cache(_CACHED_FILES)(self._read)

    def _read(self, path: str) -> bytes:
        try:
            return self._store.read_verified(path, PurePosixPath(path).stem)
        except Exception as error:
            # `connect` raises this one. DuckDB crashes on a message that is not valid UTF-8.
            self.error = error
            raise OSError(f"{path} cannot be read") from None

    def clear_cache(self) -> None:
        self._content.cache_clear()

    def glob(self, path: str, **_: Any) -> list[str]:
        return [path]

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        return {
            "name": path,
            "type": "file",
            "size": len(self._content(self._strip_protocol(path))),
        }

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(0, UTC)  # a file's name fixes its content

    def _open(self, path: str, **_: Any) -> io.BytesIO:
        return io.BytesIO(self._content(path))


@contextlib.contextmanager
def connect(store: Store, threads: int = THREADS) -> Iterator[duckdb.DuckDBPyConnection]:
    """Open a connection with bounded memory. It spills to a temporary folder of its own."""
    drafts = store.local_path("drafts")
    with contextlib.suppress(OSError):  # a store that is read-only can still be queried
        drafts.mkdir(parents=True, exist_ok=True)
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": str(drafts / f"spill-{uuid.uuid4().hex}"),
            "threads": threads,
            "memory_limit": "2GB",
        }
    )
    connection.execute("SET enable_progress_bar = false")
    tables = _VerifiedTables(store)
    connection.register_filesystem(tables)
    try:
        with connection:
            yield connection
    except duckdb.Error:
        # DuckDB keeps only the text of a file system's error, whose type decides on a retry.
        if tables.error:
            raise tables.error from None
        raise
    finally:
        tables.clear_cache()


def add_view(
    connection: duckdb.DuckDBPyConnection,
    name: str,
    files: Sequence[File],
    schema: pa.Schema,
) -> None:
    """Create a view of these files, without putting their paths in SQL. With none, it is empty."""
    _relation(connection, files, schema).create_view(name)


def add_numbered_view(
    connection: duckdb.DuckDBPyConnection, name: str, files: Sequence[File]
) -> None:
    """Create a view that also has each row's position: the index of its `file`, and its `row`."""
    relation = connection.read_parquet(_urls(files), hive_partitioning=False)
    position = "file_index::INTEGER AS file, file_row_number::INTEGER AS row"
    relation.select(f"*, {position}").create_view(name)


@contextlib.contextmanager
def connect_to_run(store: Store, run: RunRecord) -> Iterator[duckdb.DuckDBPyConnection]:
    """Open a connection with the views that `thenwhat sql` offers, over one run's results."""
    manifests = {
        entry.stage: artifacts.load(store, entry.result) for entry in run.stages if entry.result
    }
    with connect(store) as connection:
        connection.execute("RESET threads; RESET memory_limit")
        if store.is_remote:  # for the s3:// URLs in a user's query
            connection.register_filesystem(store.fs)
        for name, (stage, schema) in _VIEWS.items():
            manifest = manifests.get(stage)
            files = manifest.files.get(name, []) if manifest else []
            relation = _relation(connection, files, schema)
            if manifest and files and (added := migrations.added_columns(manifest, name)):
                nulls = pa.Table.from_pylist([{}], pa.schema(added))
                relation = relation.cross(connection.from_arrow(nulls))
            relation.create_view(name)
        _add_ingested(connection, store, manifests.get("ingest"))
        yield connection


def _add_ingested(
    connection: duckdb.DuckDBPyConnection, store: Store, ingested: Manifest | None
) -> None:
    """Create the views `documents` and `problems`, with each `file` digest turned into a path."""
    locations = artifacts.corpus_files(store, ingested) if ingested else {}
    paths = [path and as_utf8(path) for path in locations.values()]
    location_table = pa.table([list(locations), paths], schema=_LOCATIONS)
    files = ingested.files if ingested else {}

    def table(name: str) -> duckdb.DuckDBPyRelation:
        if ingested and (rebuilt := migrations.rebuild_table(store, ingested, name)):
            return connection.from_arrow(rebuilt)
        return _relation(connection, files.get(name, []), schemas.INGESTED[name])

    documents = table("documents").join(table("origins"), "source_id", "left")
    for name, rows in (("documents", documents), ("problems", table("problems"))):
        located = rows.join(connection.from_arrow(location_table), "file", "left")
        located.select("* EXCLUDE (location) REPLACE (location AS file)").create_view(name)


def _relation(
    connection: duckdb.DuckDBPyConnection, files: Sequence[File], schema: pa.Schema
) -> duckdb.DuckDBPyRelation:
    if not files:
        return connection.from_arrow(schema.empty_table())
    # Only predictions differ in their columns, and a union by name has to open every file.
    by_name = schema is schemas.PREDICTIONS
    return connection.read_parquet(_urls(files), hive_partitioning=False, union_by_name=by_name)


def _urls(files: Sequence[File]) -> list[str]:
    return [f"{_VerifiedTables.protocol}://{file.path}" for file in files]
