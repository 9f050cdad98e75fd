"""Chain: link the events of a passage that share an entity, in DuckDB."""

from collections import Counter
from functools import partial

import pyarrow as pa

from storage.artifacts import Recipe
from storage.records import File, Manifest, Output
from storage.store import Store
from tasks import happened, narration, protagonists, shards, shared_tokens
from tasks.config import ChainConfig
from tasks.paths import as_chains, find_paths
from tasks.run import Run
from tasks.shards import ShardJob
from tasks.stage import stage
from thenwhat.errors import InputError

_VERSION = 2
# Each gives a table of mentions: an event's `row`, an `entity` of its passage, and a `thread`.
_LINKINGS = {"shared-token": shared_tokens.mentions, "protagonist": protagonists.mentions}
_LINKED = {
    "shared-token": "in different sentences of a passage share a word such as a name or a noun",
    "protagonist": "in different sentences of a passage share a character",
    "narration": "are told in one passage",
}


@stage
def chain(run: Run, documents: Manifest, events: Manifest, config: ChainConfig) -> Manifest:
    ready = documents.files.get("ready_chains", [])
    inputs = {"events": events, "documents": documents} if ready else {"events": events}
    recipe = Recipe("chain", _VERSION, config.identity(), inputs)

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

    return run.materialise(recipe, build)


def link_events(
    run: Run, documents: Output, events: Output, config: ChainConfig, label: str
) -> Output:
    pool = run.pool(Recipe("chain", _VERSION, config.identity()))
    work = partial(chain_shard, config=config)
    jobs = [ShardJob(pool, shard, work) for shard in events.files.get("events", [])]
    ready = documents.files.get("ready_chains", [])
    jobs += (ShardJob(pool, shard, _ready_shard) for shard in ready)
    return shards.here(run, label, jobs)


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
        flaws = happened.doubts(events)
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
