"""DuckDB over a store's Parquet files."""

import contextlib
import glob
import os
import uuid
from collections.abc import Sequence

import duckdb
import pyarrow as pa

from storage import artifacts, lineage, schemas
from storage.records import File, Manifest
from storage.runs import RunRecord
from storage.store import Store

# Few, so that the memory that a stage needs does not grow with the machine.
THREADS = min(os.cpu_count() or 1, 4)
# view: the stage that writes it, and its schema
_VIEWS = {
    "events": ("extract", schemas.EVENTS),
    "set_aside": ("extract", schemas.SET_ASIDE),
    "chains": ("chain", schemas.CHAINS),
    "predictions": ("evaluate", schemas.PREDICTIONS),
    "scores": ("report", schemas.SCORES),
}
_PLACES = pa.schema({"file": schemas.TEXT, "location": schemas.TEXT})


def connect(store: Store, threads: int = THREADS) -> duckdb.DuckDBPyConnection:
    """What does not fit in its memory spills to a folder of its own, which DuckDB removes."""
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
    if store.is_remote:
        connection.register_filesystem(store.fs)
    return connection


def add_view(
    connection: duckdb.DuckDBPyConnection,
    name: str,
    store: Store,
    files: Sequence[File],
    schema: pa.Schema,
) -> None:
    """Paths never enter the text of a query. With no files, the view is empty."""
    _relation(connection, store, files, schema).create_view(name)


def add_numbered_view(
    connection: duckdb.DuckDBPyConnection, name: str, store: Store, files: Sequence[File]
) -> None:
    """With the place of each row: its `file` in `files`, and its `row` in that."""
    relation = connection.read_parquet(_patterns(store, files), hive_partitioning=False)
    places = "file_index::INTEGER AS file, file_row_number::INTEGER AS row"
    relation.select(f"*, {places}").create_view(name)


def connect_to_run(store: Store, run: RunRecord) -> duckdb.DuckDBPyConnection:
    connection = connect(store)
    connection.execute("RESET threads; RESET memory_limit")
    made = {
        entry.stage: artifacts.load(store, entry.result) for entry in run.stages if entry.result
    }
    for name, (stage, schema) in _VIEWS.items():
        files = made[stage].files.get(name, []) if stage in made else []
        add_view(connection, name, store, files, schema)
    _add_ingested(connection, store, made.get("ingest"))
    return connection


def _add_ingested(
    connection: duckdb.DuckDBPyConnection, store: Store, ingested: Manifest | None
) -> None:
    """The views `documents` and `problems`, each with where its `file` was."""
    locations = lineage.corpus_files(store, ingested) if ingested else {}
    places = pa.table([[*locations], [*locations.values()]], schema=_PLACES)
    files = ingested.files if ingested else {}

    def table(name: str) -> duckdb.DuckDBPyRelation:
        return _relation(connection, store, files.get(name, []), schemas.INGESTED[name])

    if ingested and "shards" in ingested.details:
        documents = _documents_of_version_1(connection, store, ingested)
    else:
        documents = table("documents").join(table("origins"), "source_id", "left")
    for name, rows in (("documents", documents), ("problems", table("problems"))):
        located = rows.join(connection.from_arrow(places), "file", "left")
        located.select("* EXCLUDE (location) REPLACE (location AS file)").create_view(name)


def _documents_of_version_1(
    connection: duckdb.DuckDBPyConnection, store: Store, ingested: Manifest
) -> duckdb.DuckDBPyRelation:
    """It has no table of origins, but its manifest lists the shards of each file."""
    file_of = {one: file for file, shards in ingested.details["shards"].items() for one in shards}
    origins = connection.from_arrow(pa.table({"shard": [*file_of], "file": [*file_of.values()]}))
    patterns = _patterns(store, ingested.files["documents"])
    passages = connection.read_parquet(patterns, filename=True, hive_partitioning=False)
    joined = passages.join(origins, "parse_filename(filename, true) = shard")
    return joined.select("* EXCLUDE (filename, shard)")


def _relation(
    connection: duckdb.DuckDBPyConnection, store: Store, files: Sequence[File], schema: pa.Schema
) -> duckdb.DuckDBPyRelation:
    if files:
        # Only some tasks' predictions have every column. Finding them costs a look at each file.
        differ = schema is schemas.PREDICTIONS
        patterns = _patterns(store, files)
        return connection.read_parquet(patterns, hive_partitioning=False, union_by_name=differ)
    return connection.from_arrow(schema.empty_table())


def _patterns(store: Store, files: Sequence[File]) -> list[str]:
    """DuckDB takes every path for a glob, and a store may be called `runs[1]`."""
    return [glob.escape(store.path(file.path)) for file in files]
