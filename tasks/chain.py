"""Chain: filter each passage's events, and link them into chains by the configured rule."""

from functools import partial

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from storage import schemas, views
from storage.artifacts import ArtifactKey
from storage.records import File, Manifest, Output
from storage.store import Store
from tasks import sql
from tasks.runtime import shards
from tasks.runtime.run import Run
from tasks.runtime.shards import ShardJob
from tasks.runtime.stage import stage
from thenwhat.errors import InputError
from thenwhat.linking import coreference, narration, shared_token
from thenwhat.linking.config import ChainConfig
from thenwhat.linking.filters import apply_filters, filters_for

_VERSION = 2
# If the bounds allow more paths from one event, they are pruned as they grow and not at the end.
_MAX_UNPRUNED_PATHS = 128
# Each gives a table of mentions: an event's `row`, an `entity` of its passage, and a `thread`.
_MENTION_FINDERS = {"shared-token": shared_token.mentions, "protagonist": coreference.mentions}
_LINK_DESCRIPTIONS = {
    "shared-token": "in different sentences of a passage share a word such as a name or a noun",
    "protagonist": "in different sentences of a passage share a character",
    "narration": "are told in one passage",
}


@stage
def chain(run: Run, documents: Manifest, events: Manifest, config: ChainConfig) -> Manifest:
    ready = documents.files.get("ready_chains", [])
    inputs = {"events": events, "documents": documents} if ready else {"events": events}
    key = ArtifactKey("chain", _VERSION, config.identity(), inputs)

    def build() -> Output:
        output = link_events(run, documents, events, config, "chain")
        if not output.rows("chains"):
            which = " that happened" if config.keep == "happened" else ""
            if config.max_words:
                which += f" of at most {config.max_words} words"
            raise InputError(
                f"The corpus yields no chain: of its {events.rows('events')} events, no two{which} "
                f"{_LINK_DESCRIPTIONS[config.linking]}."
            )
        return output

    return run.materialise(key, build)


def link_events(
    run: Run, documents: Output, events: Output, config: ChainConfig, label: str
) -> Output:
    """Link each shard that is not in the cache, and add the corpus's ready-made chains."""
    cache = run.shard_cache(ArtifactKey("chain", _VERSION, config.identity()))
    work = partial(chain_shard, config=config)
    jobs = [ShardJob(cache, shard, work) for shard in events.files.get("events", [])]
    ready = documents.files.get("ready_chains", [])
    jobs += (ShardJob(cache, shard, _ready_shard) for shard in ready)
    return shards.on_driver(run, label, jobs)


def chain_shard(store: Store, shard: File, config: ChainConfig) -> Output:
    events = store.read_table(shard).combine_chunks()
    is_kept, drops = apply_filters(events, filters_for(config))
    if config.linking == "narration":
        paths = narration.paths(events, is_kept, config)
    else:
        mentions = _MENTION_FINDERS[config.linking](events)
        if drops:
            # Only now, because a dropped event still says whom a later pronoun means.
            mentions = mentions.filter(pa.array(is_kept).take(mentions["row"]))
        paths = _find_paths(store, events, mentions, config)
        if len(paths):
            drops["path past chain.max_per_start"] = paths["paths_found"][0].as_py() - len(paths)
    if not len(paths):
        return Output(drops=drops)
    chains = _as_chains(events, paths)
    return Output(
        files={"chains": [store.write_table(chains)]}, counts=_counts(chains), drops=drops
    )


def _find_paths(
    store: Store, events: pa.Table, mentions: pa.Table, config: ChainConfig
) -> pa.Table:
    """Link the events that mention the same entity, and follow the links, in DuckDB."""
    mentions = _recurring(
        mentions.append_column("sentence", events["sentence"].take(mentions["row"]))
    )
    mentions = mentions.append_column("event", events["event"].take(mentions["row"]))
    bounds = config.model_dump(exclude={"linking", "keep", "max_words"})
    bounds["prunes"] = config.max_branches ** (config.max_events - 1) > _MAX_UNPRUNED_PATHS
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
    """Drop the entities that are in only one sentence, which halves the query's time."""
    entities, entity = np.unique(mentions["entity"], return_inverse=True)
    sentence = mentions["sentence"].to_numpy()
    any_sentence = np.empty(len(entities), sentence.dtype)
    any_sentence[entity] = sentence
    recurs = np.zeros(len(entities), bool)
    recurs[entity[sentence != any_sentence[entity]]] = True
    return mentions.filter(recurs[entity])


def _as_chains(events: pa.Table, paths: pa.Table) -> pa.Table:
    """Look up each path's events. A passage's are consecutive rows, numbered from 0."""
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


def _ready_shard(store: Store, shard: File) -> Output:
    counts = _counts(store.read_table(shard)) | {"ready-made": shard.rows}
    return Output(files={"chains": [shard]}, counts=counts)


def _counts(chains: pa.Table) -> dict[str, int]:
    long_chains = int((chains["length"].to_numpy() >= 3).sum())
    return {"chains": len(chains), "of 3 or more events": long_chains}
