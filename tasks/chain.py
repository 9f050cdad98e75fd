"""Chain: link the events of a passage that share an entity, in DuckDB."""

from collections import Counter
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from storage import schemas, views
from storage.artifacts import Recipe
from storage.records import File, Manifest, Output
from storage.store import Store
from tasks import happened, protagonists, shards, shared_tokens, sql
from tasks.config import ChainConfig
from tasks.run import Run
from tasks.shards import ShardJob
from tasks.stage import stage
from thenwhat.errors import InputError

_VERSION = 1
# Each gives a table of mentions: an event's `row`, an `entity` of its passage, and a `thread`.
_LINKINGS = {"shared-token": shared_tokens.mentions, "protagonist": protagonists.mentions}
_SHARED = {"shared-token": "a word such as a name or a noun", "protagonist": "a character"}
# Of the paths from one event. No more than this can exist under the default bounds.
_PATHS_FOLLOWED = 128


@stage
def chain(run: Run, documents: Manifest, events: Manifest, config: ChainConfig) -> Manifest:
    ready = documents.files.get("ready_chains", [])
    inputs = {"events": events, "documents": documents} if ready else {"events": events}
    recipe = Recipe("chain", _VERSION, config.identity(), inputs)

    def build() -> Output:
        pool, work = run.pool(recipe), partial(chain_shard, config=config)
        jobs = [ShardJob(pool, shard, work) for shard in events.files.get("events", [])]
        jobs += (ShardJob(pool, shard, _ready_shard) for shard in ready)
        output = shards.here(run, "chain", jobs)
        if not output.rows("chains"):
            which = " that happened" if config.keep == "happened" else ""
            raise InputError(
                f"The corpus yields no chain: of its {events.rows('events')} events, no two{which} "
                f"in different sentences of a passage share {_SHARED[config.linking]}."
            )
        return output

    return run.materialise(recipe, build)


def chain_shard(store: Store, shard: File, config: ChainConfig) -> Output:
    events = store.read_table(shard).combine_chunks()
    mentions = _LINKINGS[config.linking](events)
    drops: Counter[str] = Counter()
    if config.keep == "happened":
        # Only now, because what did not happen still says whom a later pronoun means.
        doubts = happened.doubts(events)
        drops.update(f"{doubt} event" for doubt in doubts if doubt)
        mentions = mentions.filter(pa.array([not d for d in doubts]).take(mentions["row"]))
    paths = _paths(store, events, mentions, config)
    if not len(paths):
        return Output(drops=drops)
    drops["path past chain.max_per_start"] = paths["paths_found"][0].as_py() - len(paths)
    chains = _chains(events, paths)
    return Output(
        files={"chains": [store.write_table(chains)]}, counts=_counts(chains), drops=drops
    )


def _ready_shard(store: Store, shard: File) -> Output:
    counts = _counts(store.read_table(shard)) | {"ready-made": shard.rows}
    return Output(files={"chains": [shard]}, counts=counts)


def _paths(store: Store, events: pa.Table, mentions: pa.Table, config: ChainConfig) -> pa.Table:
    for column in ("event", "sentence"):
        mentions = mentions.append_column(column, events[column].take(mentions["row"]))
    followed = max(_PATHS_FOLLOWED, config.max_per_start)
    may_explode = config.max_branches ** (config.max_events - 1) > followed
    bounds = config.model_dump(exclude={"linking", "keep"})
    bounds["max_followed"] = followed if may_explode else None
    with views.connect(store, threads=1) as connection:
        connection.register("mentions", mentions)
        return connection.sql(sql.read("chains.sql"), params=bounds).to_arrow_table()


def _chains(events: pa.Table, paths: pa.Table) -> pa.Table:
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


def _counts(chains: pa.Table) -> dict[str, int]:
    long_ones = int((chains["length"].to_numpy() >= 3).sum())
    return {"chains": len(chains), "of 3 or more events": long_ones}
