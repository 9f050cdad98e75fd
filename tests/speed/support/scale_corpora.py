"""Corpora for the scale runs, all synthetic: real events multiplied, and two awkward shapes."""

import json
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from storage.records import Output
from storage.store import Store
from tasks.runtime.shards import in_threads

EVENTS_IN_A_SHARD = 200_000
_ABOUT_MIA = (
    "Mia opened gate {0} and fed the hens.",
    "She took {0} eggs, and Mia smiled.",
    "Mia washed the eggs, packed box {0} and went home.",
    "Then she sat down, and Mia slept for {0} minutes.",
)


def write_tiny_documents(path: Path, count: int) -> None:
    texts = (f"Mia baked {number} cakes. Mia slept." for number in range(count))
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))


def write_one_passage(path: Path, sentences: int) -> None:
    text = " ".join(_ABOUT_MIA[i % len(_ABOUT_MIA)].format(i) for i in range(sentences))
    path.write_text(json.dumps({"text": text}) + "\n")


def multiplied(store: Store, documents: pa.Table, events: pa.Table, copies: int) -> Output:
    """Every copy has its own ids and texts. Its arguments stay, so it links as the original did."""
    in_a_shard = math.ceil(EVENTS_IN_A_SHARD / len(events))

    def write(first: int) -> Output:
        numbers = range(first, min(first + in_a_shard, copies))
        tables = {"documents": documents, "events": events}
        return Output(
            files={
                name: [store.write_table(_copies(table, numbers))] for name, table in tables.items()
            }
        )

    return Output.merge(in_threads(write, range(0, copies, in_a_shard)))


def _copies(table: pa.Table, numbers: Sequence[int]) -> pa.Table:
    copies = pa.concat_tables([table] * len(numbers))
    marks = pa.array(np.repeat(numbers, len(table))).cast(pa.string())
    for name, separator in (("doc_id", "."), ("source_id", "."), ("text", " #")):
        marked = pc.binary_join_element_wise(copies[name], marks, separator)
        copies = copies.set_column(copies.schema.get_field_index(name), name, marked)
    return copies
