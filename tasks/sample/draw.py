"""Draw chains from a split, and fetch them a batch at a time, however many they are."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from storage import schemas
from storage.records import File
from storage.store import Store
from tasks import sql

# Call it, in any thread, for a table of chains with their random `lot`.
Batch = Callable[[], pa.Table]
_CHAINS_IN_A_BATCH = 50_000
_COLUMNS = ["chain_id", "doc_id", "events.list.element.predicate", "events.list.element.text"]


def drawn_chains(
    connection: duckdb.DuckDBPyConnection,
    store: Store,
    files: Sequence[File],
    split: str,
    count: int,
) -> Iterator[Batch]:
    """The connection must have the table `verdicts`, of the chains in these files."""
    connection.execute(sql.read("draw.sql"), {"split": split, "count": count})
    sizes = connection.sql("SELECT file, count(*) FROM drawn GROUP BY ALL ORDER BY ALL").fetchall()
    for first, last in _batches(sizes):
        query = "FROM drawn WHERE file BETWEEN ? AND ? ORDER BY file, row"
        places = connection.sql(query, params=[first, last]).to_arrow_table()
        yield partial(_fetch, store, files, places)


def _batches(sizes: Sequence[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """The first and last file of each: a batch ends with a file, so that none is read twice."""
    first, chains = 0, 0
    for file, size in sizes:
        chains += size
        if chains >= _CHAINS_IN_A_BATCH or file == sizes[-1][0]:
            yield first, file
            first, chains = file + 1, 0


def _fetch(store: Store, files: Sequence[File], places: pa.Table) -> pa.Table:
    numbers, starts = np.unique(places["file"], return_index=True)
    parts = (
        store.read_table(files[number], _COLUMNS).take(rows)
        for number, rows in zip(
            numbers, np.split(places["row"].to_numpy(), starts[1:]), strict=True
        )
    )
    return pa.concat_tables(parts).append_column("lot", places["lot"])


# MERGED The contexts that ready-made chains came with, joined to their examples.
def with_contexts(store: Store, contexts: Sequence[File], examples: pa.Table) -> pa.Table:
    """With none at all in the corpus, the examples have no such columns."""
    if not contexts:
        return examples
    wanted = examples["doc_id"].combine_chunks()
    tables = map(store.read_table, contexts)
    known = pa.concat_tables(table.filter(pc.is_in(table["doc_id"], wanted)) for table in tables)
    own = known.take(pc.index_in(wanted, known["doc_id"].combine_chunks()))
    columns = [*examples.columns, own["context"], own["marks"]]
    return pa.Table.from_arrays(columns, schema=schemas.SCENES)


def described(store: Store, contexts: Sequence[File]) -> dict[str, Any]:
    """Which public sets they are from, and how many events their chains have."""
    if not contexts:
        return {}
    table = pa.concat_tables(store.read_table(file, ["data_set", "length"]) for file in contexts)
    data_sets, sizes = (sorted(column.drop_null().unique().to_pylist()) for column in table.columns)
    return {"data_sets": data_sets, "sizes": sizes}
