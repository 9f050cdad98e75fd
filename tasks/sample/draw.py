"""Draw chains from a split, and fetch them a batch at a time, however many they are."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import duckdb
import numpy as np
import pyarrow as pa

from storage.records import File
from storage.store import Store
from tasks import sql

# Loads, in any thread, a table of chains with their random `sample_key`.
Batch = Callable[[], pa.Table]
_BATCH_CHAINS = 50_000
_COLUMNS = ["chain_id", "doc_id", "events.list.element.predicate", "events.list.element.text"]


def drawn_chains(
    connection: duckdb.DuckDBPyConnection,
    store: Store,
    files: Sequence[File],
    split: str,
    count: int,
) -> Iterator[Batch]:
    """Draw `count` chains. The connection must have the table `verdicts` for these files."""
    connection.execute(sql.read("draw.sql"), {"split": split, "count": count})
    sizes = connection.sql("SELECT file, count(*) FROM drawn GROUP BY ALL ORDER BY ALL").fetchall()
    for first, last in _batches(sizes):
        query = "FROM drawn WHERE file BETWEEN ? AND ? ORDER BY file, row"
        positions = connection.sql(query, params=[first, last]).to_arrow_table()
        yield partial(_fetch, store, files, positions)


def _batches(sizes: Sequence[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """The first and last file of each batch. No file is split, so that none is read twice."""
    first, chains = 0, 0
    for file, size in sizes:
        chains += size
        if chains >= _BATCH_CHAINS or file == sizes[-1][0]:
            yield first, file
            first, chains = file + 1, 0


def _fetch(store: Store, files: Sequence[File], positions: pa.Table) -> pa.Table:
    numbers, starts = np.unique(positions["file"], return_index=True)
    rows_by_file = np.split(positions["row"].to_numpy(), starts[1:])
    parts = (
        store.read_table(files[number], _COLUMNS).take(rows)
        for number, rows in zip(numbers, rows_by_file, strict=True)
    )
    return pa.concat_tables(parts).append_column("sample_key", positions["sample_key"])
