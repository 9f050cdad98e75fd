"""From mentions of entities to paths of linked events, and from those to rows of chains."""

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from storage import schemas, views
from storage.store import Store
from tasks import sql
from tasks.config import ChainConfig
from thenwhat.errors import InputError

# From one event. Under bounds that allow more, paths are chosen as they grow and not at the end.
_MOST_PATHS_LISTED = 128


def find_paths(store: Store, events: pa.Table, mentions: pa.Table, config: ChainConfig) -> pa.Table:
    mentions = _recurring(
        mentions.append_column("sentence", events["sentence"].take(mentions["row"]))
    )
    mentions = mentions.append_column("event", events["event"].take(mentions["row"]))
    bounds = config.model_dump(exclude={"linking", "keep", "max_words"})
    bounds["prunes"] = config.max_branches ** (config.max_events - 1) > _MOST_PATHS_LISTED
    with views.connect(store, threads=1) as connection:
        connection.register("mentions", mentions)
        try:
            return connection.sql(sql.read("chains.sql"), params=bounds).to_arrow_table()
        except duckdb.OutOfMemoryException as error:
            longest = events["doc_id"][pc.index(events["event"], pc.max(events["event"])).as_py()]
            raise InputError(
                f"The paths of passage {longest} do not fit in memory: lower chain.max_events or "
                "chain.max_branches, or cut it with ingest.cut=all."
            ) from error


def _recurring(mentions: pa.Table) -> pa.Table:
    """Most entities are in one sentence only. Without them the query takes half the time."""
    entities, which = np.unique(mentions["entity"], return_inverse=True)
    sentence = mentions["sentence"].to_numpy()
    one_of_its_sentences = np.empty(len(entities), sentence.dtype)
    one_of_its_sentences[which] = sentence
    recurs = np.zeros(len(entities), bool)
    recurs[which[sentence != one_of_its_sentences[which]]] = True
    return mentions.filter(recurs[which])


def as_chains(events: pa.Table, paths: pa.Table) -> pa.Table:
    """A passage's events are consecutive rows, so their numbers lead from a path's first row."""
    first, numbers = paths["first"].to_numpy(), paths["events"].combine_chunks()
    lengths = pc.list_value_length(numbers)
    passage_start = first - events["event"].to_numpy()[first]
    rows = np.repeat(passage_start, lengths) + numbers.flatten().to_numpy()
    members = events.select(["event", "sentence", "predicate", "text"]).take(rows)
    doc_id = events["doc_id"].take(first)
    path = pc.binary_join(numbers.cast(pa.list_(pa.string())), "-")
    columns = {
        "chain_id": pc.binary_join_element_wise(doc_id, path, ":"),
        "doc_id": doc_id,
        "source_id": events["source_id"].take(first),
        "length": lengths,
        "events": pa.ListArray.from_arrays(numbers.offsets, members.to_struct_array().chunk(0)),
    }
    return pa.table(columns, schemas.CHAINS).sort_by("chain_id").combine_chunks()
