"""Chain: link the events of a passage that share an entity, in DuckDB."""

from collections import Counter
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
from thenwhat.linking import coreference, factuality, narration, shared_token
from thenwhat.linking.config import ChainConfig

# MERGED From mentions of entities to paths of linked events, and from those to rows of chains.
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


_VERSION = 2
# Each gives a table of mentions: an event's `row`, an `entity` of its passage, and a `thread`.
_LINKINGS = {"shared-token": shared_token.mentions, "protagonist": coreference.mentions}
_LINKED = {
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
            which = " that happened" * (config.keep == "happened")
            which += f" of at most {config.max_words} words" * bool(config.max_words)
            raise InputError(
                f"The corpus yields no chain: of its {events.rows('events')} events, no two{which} "
                f"{_LINKED[config.linking]}."
            )
        return output

    return run.materialise(key, build)


def link_events(
    run: Run, documents: Output, events: Output, config: ChainConfig, label: str
) -> Output:
    cache = run.shard_cache(ArtifactKey("chain", _VERSION, config.identity()))
    work = partial(chain_shard, config=config)
    jobs = [ShardJob(cache, shard, work) for shard in events.files.get("events", [])]
    ready = documents.files.get("ready_chains", [])
    jobs += (ShardJob(cache, shard, _ready_shard) for shard in ready)
    return shards.on_driver(run, label, jobs)


def chain_shard(store: Store, shard: File, config: ChainConfig) -> Output:
    events = store.read_table(shard).combine_chunks()
    flaws = _flaws(events, config)
    drops = Counter(f"{flaw} event" for flaw in flaws if flaw)
    if config.linking == "narration":
        paths = narration.told_paths(events, [not flaw for flaw in flaws], config)
    else:
        mentions = _LINKINGS[config.linking](events)
        if drops:
            # Only now, because an event that is left out still says whom a later pronoun means.
            mentions = mentions.filter(pa.array([not flaw for flaw in flaws]).take(mentions["row"]))
        if len(paths := find_paths(store, events, mentions, config)):
            drops["path past chain.max_per_start"] = paths["paths_found"][0].as_py() - len(paths)
    if not len(paths):
        return Output(drops=drops)
    chains = as_chains(events, paths)
    return Output(
        files={"chains": [store.write_table(chains)]}, counts=_counts(chains), drops=drops
    )


def _flaws(events: pa.Table, config: ChainConfig) -> list[str | None]:
    """For each event, why no chain may hold it."""
    flaws: list[str | None] = [None] * len(events)
    if config.keep == "happened":
        flaws = factuality.doubts(events)
    if config.max_words:
        for at, text in enumerate(events["text"].to_pylist()):
            if not flaws[at] and len(text.split()) > config.max_words:
                flaws[at] = "long"
    return flaws


def _ready_shard(store: Store, shard: File) -> Output:
    counts = _counts(store.read_table(shard)) | {"ready-made": shard.rows}
    return Output(files={"chains": [shard]}, counts=counts)


def _counts(chains: pa.Table) -> dict[str, int]:
    long_ones = int((chains["length"].to_numpy() >= 3).sum())
    return {"chains": len(chains), "of 3 or more events": long_ones}
