"""Join examples to the contexts that their ready-made chains came with."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from storage import schemas
from storage.records import File
from storage.store import Store


def with_contexts(store: Store, contexts: Sequence[File], examples: pa.Table) -> pa.Table:
    """Add the columns `context` and `marks`, unless the corpus has no contexts at all."""
    if not contexts:
        return examples
    doc_ids = examples["doc_id"].combine_chunks()
    tables = (store.read_table(file) for file in contexts)
    candidates = pa.concat_tables(
        table.filter(pc.is_in(table["doc_id"], doc_ids)) for table in tables
    )
    matched = candidates.take(pc.index_in(doc_ids, candidates["doc_id"].combine_chunks()))
    columns = [*examples.columns, matched["context"], matched["marks"]]
    return pa.Table.from_arrays(columns, schema=schemas.SCENES)


def context_details(store: Store, contexts: Sequence[File]) -> dict[str, Any]:
    """For the manifest: the public datasets that they are from, and their chains' lengths."""
    if not contexts:
        return {}
    table = pa.concat_tables(store.read_table(file, ["data_set", "length"]) for file in contexts)
    data_sets, sizes = (sorted(column.drop_null().unique().to_pylist()) for column in table.columns)
    return {"data_sets": data_sets, "sizes": sizes}
