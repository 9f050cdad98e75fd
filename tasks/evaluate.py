"""Evaluate: every system's prediction for every example of every benchmark."""

from collections.abc import Mapping, Sequence
from functools import partial

from storage.artifacts import Recipe
from storage.identity import digest_of
from storage.records import File, Manifest, Output
from tasks import shards
from tasks.config import EvaluateConfig
from tasks.run import Run
from tasks.shard_work import order_shard
from tasks.shards import ShardJob
from tasks.stage import stage
from thenwhat.benchmarks import BENCHMARKS, HELD_OUT
from thenwhat.models import BASELINES

_VERSION = 1
_MOST_WORKERS = 4  # each holds a whole BART, and shares out the cores


@stage
def evaluate(
    run: Run,
    models: dict[str, Manifest],
    benchmarks: Manifest,
    dataset: Manifest,
    config: EvaluateConfig,
) -> Manifest:
    inputs = {"benchmarks": benchmarks, "dataset": dataset, **models}
    recipe = Recipe("evaluate", _VERSION, config.identity(), inputs, {"baselines": [*BASELINES]})
    examples = {name: benchmarks.files[name] for name in BENCHMARKS if name in benchmarks.files}
    examples[HELD_OUT] = dataset.files[HELD_OUT]

    def build() -> Output:
        output = Output.merge(
            predict(run, system, models.get(system), examples, config)
            for system in [*BASELINES, *models]
        )
        # Of the rows and not of the files, whose bytes change with the Parquet library.
        output.details["examples"] = {
            benchmark: digest_of(list(run.store.read_rows(files)))[:16]
            for benchmark, files in examples.items()
        }
        return output

    return run.materialise(recipe, build)


def predict(
    run: Run,
    system: str,
    model: Manifest | None,
    examples: Mapping[str, Sequence[File]],
    config: EvaluateConfig,
) -> Output:
    """One system's predictions. A baseline has no model."""
    method = Recipe("evaluate", _VERSION, config.identity())
    model_files = tuple(model.files["model"]) if model else ()
    jobs: list[ShardJob] = []
    for benchmark, files in examples.items():
        pool = run.pool(method, [benchmark, system, model.digest if model else None])
        work = partial(
            order_shard, benchmark=benchmark, system=system, model=model_files, config=config
        )
        jobs += (ShardJob(pool, shard, work) for shard in files)
    if model:
        return shards.on_ray(run, f"evaluate {system}", jobs, _MOST_WORKERS)
    return shards.here(run, f"evaluate {system}", jobs)
