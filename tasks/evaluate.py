"""Evaluate: every system's prediction for every example of every benchmark."""

from functools import partial

from storage import names
from storage.artifacts import Recipe
from storage.identity import digest_of
from storage.pool import Pool
from storage.records import Manifest, Output
from tasks.config import EvaluateConfig
from tasks.run import Run, ShardJob
from tasks.shard_work import order_shard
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

    def predict(system: str) -> Output:
        model = models.get(system)
        folder = names.model_folder(run.store, model) if model else None
        jobs: list[ShardJob] = []
        for benchmark, shards in examples.items():
            pool = Pool(run.store, recipe, [benchmark, system, model.digest if model else None])
            work = partial(
                order_shard, benchmark=benchmark, system=system, folder=folder, beams=config.beams
            )
            jobs += (ShardJob(pool, shard, work) for shard in shards)
        return run.over_shards(f"evaluate {system}", jobs, bool(model), _MOST_WORKERS)

    def build() -> Output:
        output = Output.merge(map(predict, [*BASELINES, *models]))
        # Of the rows and not of the files, whose bytes change with the Parquet library.
        output.details["examples"] = {
            benchmark: digest_of(list(run.store.read_rows(shards)))[:16]
            for benchmark, shards in examples.items()
        }
        return output

    return run.materialise(recipe, build)
