"""The contexts that ready-made chains came with, joined to their examples."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from storage import schemas
from storage.records import File
from storage.store import Store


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
