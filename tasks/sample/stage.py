"""Sample: chains to shuffled examples, split by source, without evaluation stories."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

import duckdb
import pyarrow as pa

from storage import artifacts, schemas, views
from storage.artifacts import ArtifactKey
from storage.records import File, Manifest, Output
from storage.store import Store
from tasks import sql
from tasks.config import SAMPLE_VERSION, ExtractConfig, SampleConfig
from tasks.prepare import write_examples
from tasks.runtime.run import Run
from tasks.runtime.shards import in_threads
from tasks.runtime.stage import stage
from tasks.sample import packaged
from tasks.sample.contexts import context_details, with_contexts
from tasks.sample.decontamination import near_copies
from tasks.sample.draw import Batch, drawn_chains
from tasks.sample.noising import training_examples
from tasks.train import retraining
from thenwhat.benchmarks import HELD_OUT
from thenwhat.errors import InputError
from thenwhat.examples import examples_of
from thenwhat.linking.config import ChainConfig

PACKAGED_CHAINS = "of them from the packaged stories"
_VALIDATION = "validation"
_MIN_USEFUL_CHAINS = 1000
_JoinContexts = Callable[[pa.Table], pa.Table]


@stage
def sample(
    run: Run,
    documents: Manifest,
    chains: Manifest,
    benchmarks: Manifest,
    config: SampleConfig,
    last: Manifest | None,
    min_change: float,
) -> Manifest:
    """Build a dataset, or keep the `last` and its models if too few chains have changed."""
    inputs = {"documents": documents, "chains": chains, "stories": benchmarks}
    revisions = {"packaged": packaged.revision()} if config.packaged_share else {}
    key = ArtifactKey("sample", SAMPLE_VERSION, config.identity(), inputs, revisions)
    if min_change and last and last.artifact != key.artifact and run.forced_stage != "sample":
        change = retraining.share_of_change(run.store, last, key)
        if change is not None and change < min_change:
            run.display.note(
                f"sample: {change:.1%} of the chains have changed, less than retrain.min_change, "
                "so the last dataset stays."
            )
            return run.reuse(last)

    def build() -> Output:
        if not config.packaged_share:
            return draw_examples(run.store, inputs, config)
        events = artifacts.load(run.store, chains.inputs["events"])
        extract = ExtractConfig.model_validate(events.config)
        stories = packaged.tables(run, extract, ChainConfig.model_validate(chains.config))
        return draw_examples(run.store, inputs, config, stories)

    return run.materialise(key, build)


def too_small(dataset: Manifest) -> str | None:
    """A warning, if the corpus gave too few chains to learn from although more were wanted."""
    mixed_in = dataset.counts.get(PACKAGED_CHAINS, 0)
    from_corpus = dataset.counts["training chains"] - mixed_in
    wanted = dataset.config["chains"] * (1 - dataset.config.get("packaged_share", 0))
    if from_corpus >= min(_MIN_USEFUL_CHAINS, int(wanted)):
        return None
    outcome = "owe nearly all to the packaged stories" if mixed_in else "be near chance"
    return (
        f"The corpus is too small to learn from: it gives {from_corpus:,} training chains, and "
        f"that takes {_MIN_USEFUL_CHAINS:,} or more. The model will {outcome}. "
        "Add text, or stop here and use `--model large`."
    )


def draw_examples(
    store: Store, inputs: dict[str, Manifest], config: SampleConfig, mixed_in: Output | None = None
) -> Output:
    """Filter and split the chains, draw from each split, and write the examples.

    `mixed_in` has the packaged stories' documents and chains, which are only ever trained on.
    """
    chains, corpus = inputs["chains"].files["chains"], inputs["documents"].files
    stories = inputs["stories"].files.get("stories", [])
    copies = near_copies(store, _documents(inputs["documents"]), stories)
    join = partial(with_contexts, store, corpus.get("contexts", []))
    with views.connect(store) as connection:
        views.add_numbered_view(connection, "chains", chains)
        verdicts = _judge(connection, [doc_id for _, doc_id in copies], config)
        if "train" not in verdicts:
            reasons = ", ".join(f"{reason}: {count}" for reason, count in verdicts.items())
            raise InputError(f"No chain is left to train on ({reasons}).")
        usable = {split: verdicts.pop(split, 0) for split in ("train", _VALIDATION, HELD_OUT)}
        drawn = {split: min(count, config.held_out_chains) for split, count in usable.items()}
        corpus_quota = max(1, round(config.chains * (1 - config.packaged_share)))
        drawn["train"] = min(usable["train"], corpus_quota)
        extra, extra_files = 0, list[File]()
        if mixed_in:
            wanted = config.chains - drawn["train"]
            extra, extra_files = _draw_packaged(store, mixed_in, inputs, wanted, join, config)
            # The corpus makes up for what the packaged stories lack, as they do for it.
            drawn["train"] = min(usable["train"], config.chains - extra)
        files = {}
        for split, count in drawn.items():
            write = _write_training if split == "train" else _write_held_out
            batches = drawn_chains(connection, store, chains, split, count)
            files[split] = write(store, batches, join, config)
    files["train"] += extra_files
    if mixed_in:
        # Listed so that `gc` keeps them, and the next sample tags nothing again.
        files |= {f"packaged {name}": shards for name, shards in mixed_in.files.items()}
    counts = {
        "training chains": drawn["train"] + extra,
        **({PACKAGED_CHAINS: extra} if mixed_in else {}),
        "validation chains": drawn[_VALIDATION],
        "held-out chains": drawn[HELD_OUT],
        "passages removed as evaluation stories": len(copies),
    }
    drops = {**verdicts, "chain not drawn": sum(usable.values()) - sum(drawn.values())}
    removed = dict(Counter(sorted(benchmark for benchmark, _ in copies)))
    details = {"near_copies": removed, **context_details(store, corpus.get("contexts", []))}
    return Output(files=files, counts=counts, drops=drops, details=details)


def _documents(ingested: Output) -> list[File]:
    return [*ingested.files.get("documents", []), *ingested.files.get("ready_documents", [])]


def _draw_packaged(
    store: Store,
    mixed_in: Output,
    inputs: dict[str, Manifest],
    wanted: int,
    join: _JoinContexts,
    config: SampleConfig,
) -> tuple[int, list[File]]:
    """Draw up to `wanted` packaged chains. Return how many were drawn, and their examples."""
    chains, stories = mixed_in.files["chains"], inputs["stories"].files.get("stories", [])
    excluded = [doc_id for _, doc_id in near_copies(store, _documents(mixed_in), stories)]
    with views.connect(store) as connection:
        views.add_numbered_view(connection, "chains", chains)
        views.add_numbered_view(connection, "corpus", inputs["chains"].files["chains"])
        # A packaged story that the corpus holds too may be among its held-out ones.
        shared = connection.sql(
            "SELECT DISTINCT doc_id FROM chains SEMI JOIN corpus USING (doc_id)"
        )
        excluded += (doc_id for (doc_id,) in shared.fetchall())
        none_held_out = config.model_copy(update={"held_out_chains": 0})
        count = min(wanted, _judge(connection, excluded, none_held_out).get("train", 0))
        batches = drawn_chains(connection, store, chains, "train", count)
        return count, _write_training(store, batches, join, config)


def _judge(
    connection: duckdb.DuckDBPyConnection, excluded: list[str], config: SampleConfig
) -> dict[str, int]:
    """Create the table `verdicts`, and count the chains by verdict."""
    connection.register("near_copies", pa.table({"doc_id": pa.array(excluded, schemas.TEXT)}))
    parameters = {
        "seed": str(config.seed),
        "max_event_words": config.max_event_words,
        "held_out_share": config.held_out_share if config.held_out_chains else 0,
    }
    connection.execute(sql.read("verdicts.sql"), parameters)
    return dict(
        sorted(connection.sql("SELECT verdict, count(*) FROM verdicts GROUP BY ALL").fetchall())
    )


def _write_training(
    store: Store, batches: Iterator[Batch], join: _JoinContexts, config: SampleConfig
) -> list[File]:
    def write(batch: Batch) -> File:
        return store.write_table(join(training_examples(batch(), config.shuffles, config.deletion)))

    return list(in_threads(write, batches))


def _write_held_out(
    store: Store, batches: Iterator[Batch], join: _JoinContexts, config: SampleConfig
) -> list[File]:
    """A benchmark is the same task whatever the training noise: two shuffles, and no deletion."""
    examples = (
        example
        for batch in batches
        for chain in batch().sort_by("chain_id").to_pylist()
        for example in examples_of(chain["chain_id"], chain["doc_id"], chain["events"], config.seed)
    )
    table = pa.Table.from_pylist(list(examples), schemas.EXAMPLES)
    return write_examples(store, join(table).to_pylist())
