"""Sample: chains to shuffled examples, split by source document, less evaluation stories."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import duckdb

from storage import schemas, views
from storage.artifacts import Recipe
from storage.records import Manifest, Output
from storage.store import DamageError, Store
from tasks import retraining, sql
from tasks.config import SampleConfig
from tasks.examples import EVALUATION_EXAMPLES_PER_FILE, examples_of
from tasks.run import Run
from tasks.stage import stage
from thenwhat.benchmarks import HELD_OUT
from thenwhat.errors import InputError

_VERSION = 1
_SCHEMAS = {"documents": schemas.DOCUMENTS, "chains": schemas.CHAINS, "stories": schemas.STORIES}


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
    with views.connect(store) as connection:
        for name, schema in _SCHEMAS.items():
            views.add_view(connection, name, store, inputs[name].files.get(name, []), schema)
        connection.execute(sql.read("near_copies.sql"))
        removed = _tally(connection, "SELECT benchmark, count(*) FROM near_copies GROUP BY ALL")
        connection.execute(
            sql.read("verdicts.sql"),
            {
                "seed": str(config.seed),
                "max_event_words": config.max_event_words,
                "held_out_share": config.held_out_share if config.held_out_chains else 0,
            },
        )
        verdicts = _tally(connection, "SELECT verdict, count(*) FROM verdicts GROUP BY ALL")
        if "train" not in verdicts:
            reasons = ", ".join(f"{reason}: {count}" for reason, count in verdicts.items())
            raise InputError(f"No chain is left to train on ({reasons}).")
        train = _draw(connection, "train", config.chains, config)
        # A benchmark is the same task whatever the training noise: two shuffles, and no deletion.
        unspoilt = config.model_copy(update={"shuffles": 2, "deletion": 0.0})
        held_out = _draw(connection, HELD_OUT, config.held_out_chains, unspoilt)
        files = {
            "train": store.write_rows(train, schemas.EXAMPLES),
            HELD_OUT: store.write_rows(held_out, schemas.EXAMPLES, EVALUATION_EXAMPLES_PER_FILE),
        }
    usable = {"train": verdicts.pop("train"), HELD_OUT: verdicts.pop(HELD_OUT, 0)}
    counts = {
        "training chains": min(usable["train"], config.chains),
        "held-out chains": min(usable[HELD_OUT], config.held_out_chains),
    }
    drops = {**verdicts, "chain not drawn": sum(usable.values()) - sum(counts.values())}
    counts["passages removed as evaluation stories"] = sum(removed.values())
    return Output(files=files, counts=counts, drops=drops, details={"near_copies": removed})


def _tally(connection: duckdb.DuckDBPyConnection, query: str) -> dict[str, int]:
    return dict(sorted(connection.execute(query).fetchall()))


def _draw(
    connection: duckdb.DuckDBPyConnection, split: str, count: int, config: SampleConfig
) -> Iterator[dict[str, Any]]:
    parameters = {"split": split, "count": count, "seed": str(config.seed)}
    result = connection.execute(sql.read("draw.sql"), parameters)
    while chains := result.fetchmany(1000):
        for chain_id, doc_id, events in chains:
            yield from examples_of(
                chain_id, doc_id, events, config.seed, config.shuffles, config.deletion
            )
