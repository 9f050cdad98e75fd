"""Sample: chains to shuffled examples, split by source, without evaluation stories."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

import duckdb
import pyarrow as pa

from storage import schemas, views
from storage.artifacts import ArtifactKey
from storage.records import File, Manifest, Output
from storage.store import CorruptArtifactError, Store
from tasks import sql
from tasks.config import SAMPLE_VERSION, SampleConfig
from tasks.prepare import write_examples
from tasks.runtime.run import Run
from tasks.runtime.shards import in_threads
from tasks.runtime.stage import stage
from tasks.sample import draw, packaged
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
_FEWEST_TO_LEARN_FROM = 1000  # chains
_Joining = Callable[[pa.Table], pa.Table]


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
    """The `last` dataset stays, and so its models do, until enough of the chains have changed."""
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
        stories = packaged.tables(run, ChainConfig.model_validate(chains.config))
        return draw_examples(run.store, inputs, config, stories)

    try:
        return run.materialise(key, build)
    except duckdb.Error as error:
        files = (file for manifest in inputs.values() for file in manifest.all_files())
        if damaged := next(filter(run.store.check_file, files), None):
            raise CorruptArtifactError(run.store.path(damaged.path)) from error
        raise


def too_small(dataset: Manifest) -> str | None:
    """A warning, if the corpus gave too few chains to learn from although more were wanted."""
    mixed_in = dataset.counts.get(PACKAGED_CHAINS, 0)
    own = dataset.counts["training chains"] - mixed_in
    wanted = dataset.config["chains"] * (1 - dataset.config.get("packaged_share", 0))
    if own >= min(_FEWEST_TO_LEARN_FROM, int(wanted)):
        return None
    outcome = "owe nearly all to the packaged stories" if mixed_in else "be near chance"
    return (
        f"The corpus is too small to learn from: it gives {own:,} training chains, and that takes "
        f"{_FEWEST_TO_LEARN_FROM:,} or more. The model will {outcome}. Add text, or stop here "
        "and use `--model large`."
    )


def draw_examples(
    store: Store, inputs: dict[str, Manifest], config: SampleConfig, mixed_in: Output | None = None
) -> Output:
    """`mixed_in` has the packaged stories' documents and chains, which are only ever trained on."""
    chains, corpus = inputs["chains"].files["chains"], inputs["documents"].files
    stories = inputs["stories"].files.get("stories", [])
    copies = near_copies(store, _documents(inputs["documents"]), stories)
    join = partial(draw.with_contexts, store, corpus.get("contexts", []))
    with views.connect(store) as connection:
        views.add_numbered_view(connection, "chains", chains)
        verdicts = _judge(connection, [doc_id for _, doc_id in copies], config)
        if "train" not in verdicts:
            reasons = ", ".join(f"{reason}: {count}" for reason, count in verdicts.items())
            raise InputError(f"No chain is left to train on ({reasons}).")
        usable = {split: verdicts.pop(split, 0) for split in ("train", _VALIDATION, HELD_OUT)}
        drawn = {split: min(count, config.held_out_chains) for split, count in usable.items()}
        own_share = max(1, round(config.chains * (1 - config.packaged_share)))
        drawn["train"] = min(usable["train"], own_share)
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
    # Listed so that `gc` keeps them, and the next sample tags nothing again.
    files |= {f"packaged {name}": own for name, own in (mixed_in.files if mixed_in else {}).items()}
    counts = {
        "training chains": drawn["train"] + extra,
        **({PACKAGED_CHAINS: extra} if mixed_in else {}),
        "validation chains": drawn[_VALIDATION],
        "held-out chains": drawn[HELD_OUT],
        "passages removed as evaluation stories": len(copies),
    }
    drops = {**verdicts, "chain not drawn": sum(usable.values()) - sum(drawn.values())}
    removed = dict(Counter(sorted(benchmark for benchmark, _ in copies)))
    details = {"near_copies": removed, **draw.described(store, corpus.get("contexts", []))}
    return Output(files=files, counts=counts, drops=drops, details=details)


def _documents(ingested: Output) -> list[File]:
    return [*ingested.files.get("documents", []), *ingested.files.get("ready_documents", [])]


def _draw_packaged(
    store: Store,
    mixed_in: Output,
    inputs: dict[str, Manifest],
    wanted: int,
    join: _Joining,
    config: SampleConfig,
) -> tuple[int, list[File]]:
    """How many chains were drawn, and their examples."""
    chains, stories = mixed_in.files["chains"], inputs["stories"].files.get("stories", [])
    excluded = [doc_id for _, doc_id in near_copies(store, _documents(mixed_in), stories)]
    with views.connect(store) as connection:
        views.add_numbered_view(connection, "chains", chains)
        views.add_numbered_view(connection, "own", inputs["chains"].files["chains"])
        # A packaged story that the corpus holds too may be among its held-out ones.
        shared = connection.sql("SELECT DISTINCT doc_id FROM chains SEMI JOIN own USING (doc_id)")
        excluded += (doc_id for (doc_id,) in shared.fetchall())
        none_held_out = config.model_copy(update={"held_out_chains": 0})
        count = min(wanted, _judge(connection, excluded, none_held_out).get("train", 0))
        batches = drawn_chains(connection, store, chains, "train", count)
        return count, _write_training(store, batches, join, config)


def _judge(
    connection: duckdb.DuckDBPyConnection, excluded: list[str], config: SampleConfig
) -> dict[str, int]:
    """Make the table `verdicts`, and count them."""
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
    store: Store, batches: Iterator[Batch], join: _Joining, config: SampleConfig
) -> list[File]:
    def write(batch: Batch) -> File:
        return store.write_table(join(training_examples(batch(), config.shuffles, config.deletion)))

    return list(in_threads(write, batches))


def _write_held_out(
    store: Store, batches: Iterator[Batch], join: _Joining, config: SampleConfig
) -> list[File]:
    """A benchmark is the same task whatever the training noise: two shuffles, and no deletion."""
    examples = (
        example
        for batch in batches
        for chain in batch().sort_by("chain_id").to_pylist()
        for example in examples_of(chain["chain_id"], chain["doc_id"], chain["events"], config.seed)
    )
    table = pa.Table.from_pylist([*examples], schemas.EXAMPLES)
    return write_examples(store, join(table).to_pylist())
