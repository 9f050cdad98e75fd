"""Sample: chains to shuffled examples, split by source document, less evaluation stories."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

import duckdb
import pyarrow as pa

from storage import schemas, views
from storage.artifacts import Recipe
from storage.records import File, Manifest, Output
from storage.store import DamageError, Store
from tasks import contexts, retraining, sql
from tasks.config import SampleConfig
from tasks.draw import Batch, drawn_chains
from tasks.examples import write_examples
from tasks.near_copies import near_copies
from tasks.run import Run
from tasks.stage import stage
from tasks.threads import in_threads
from tasks.training_examples import training_examples
from thenwhat.benchmarks import HELD_OUT
from thenwhat.benchmarks.examples import examples_of
from thenwhat.errors import InputError

_VERSION = 2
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
    recipe = Recipe("sample", _VERSION, config.identity(), inputs)
    if min_change and last and last.artifact != recipe.artifact and run.afresh != "sample":
        change = retraining.share_of_change(run.store, last, recipe)
        if change is not None and change < min_change:
            run.display.note(
                f"sample: {change:.1%} of the chains have changed, less than retrain.min_change, "
                "so the last dataset stays."
            )
            return run.reuse(last)
    try:
        return run.materialise(recipe, partial(draw_examples, run.store, inputs, config))
    except duckdb.Error as error:
        files = (file for manifest in inputs.values() for file in manifest.every_file())
        if damaged := next(filter(run.store.flaw_of, files), None):
            raise DamageError(run.store.path(damaged.path)) from error
        raise


def draw_examples(store: Store, inputs: dict[str, Manifest], config: SampleConfig) -> Output:
    chains, corpus = inputs["chains"].files["chains"], inputs["documents"].files
    documents = [*corpus.get("documents", []), *corpus.get("ready_documents", [])]
    copies = near_copies(store, documents, inputs["stories"].files.get("stories", []))
    with views.connect(store) as connection:
        views.add_numbered_view(connection, "chains", store, chains)
        verdicts = _judge(connection, [doc_id for _, doc_id in copies], config)
        if "train" not in verdicts:
            reasons = ", ".join(f"{reason}: {count}" for reason, count in verdicts.items())
            raise InputError(f"No chain is left to train on ({reasons}).")
        draw = partial(drawn_chains, connection, store, chains)
        join = partial(contexts.with_contexts, store, corpus.get("contexts", []))
        files = {
            "train": _write_training(store, draw("train", config.chains), join, config),
            HELD_OUT: _write_held_out(store, draw(HELD_OUT, config.held_out_chains), join, config),
        }
    usable = {"train": verdicts.pop("train"), HELD_OUT: verdicts.pop(HELD_OUT, 0)}
    counts = {
        "training chains": min(usable["train"], config.chains),
        "held-out chains": min(usable[HELD_OUT], config.held_out_chains),
    }
    drops = {**verdicts, "chain not drawn": sum(usable.values()) - sum(counts.values())}
    counts["passages removed as evaluation stories"] = len(copies)
    removed = dict(Counter(sorted(benchmark for benchmark, _ in copies)))
    details = {"near_copies": removed, **contexts.described(store, corpus.get("contexts", []))}
    return Output(files=files, counts=counts, drops=drops, details=details)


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
