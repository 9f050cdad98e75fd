"""Evaluate: each system's prediction for every example of every benchmark that it can do."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from storage.artifacts import ArtifactKey
from storage.identity import digest_of
from storage.records import File, Manifest, Output
from storage.store import Store
from tasks.config import EVALUATION_VERSION, EvaluateConfig, RetryConfig
from tasks.evaluate import systems
from tasks.evaluate.systems import System
from tasks.evaluate.worker import MICROSECONDS, Cell, answer_shard
from tasks.prepare import write_examples
from tasks.runtime import shards
from tasks.runtime.actors import Sizing
from tasks.runtime.retries import is_retryable
from tasks.runtime.run import Run
from tasks.runtime.shards import ShardJob
from tasks.runtime.stage import retrying, stage
from tasks.train.stage import for_workers
from thenwhat.benchmarks import (
    BENCHMARKS,
    HELD_OUT,
    BenchmarkSpec,
    benchmark_named,
    evaluation_sets,
)
from thenwhat.benchmarks.base import Dataset, SyntheticDataset
from thenwhat.errors import InputError, ThenwhatError, describe
from thenwhat.examples import examples_in, sample_stories

# MERGED Evaluation's fan-out. A cell is one system on one benchmark, and succeeds or fails alone.
_MOST_WORKERS = 4  # each holds a whole model, and shares out the cores
_log = logging.getLogger(__name__)


class ExampleSet(NamedTuple):
    files: Sequence[File]
    task: str | None = None  # of a user's own


def fan_out(
    run: Run, systems: Sequence[System], sets: Mapping[str, ExampleSet], config: EvaluateConfig
) -> Output:
    """Every cell is tried. What is done stays in the pool, so a rerun does only the failed."""
    outputs: list[Output] = []
    failures: dict[str, Exception] = {}
    milliseconds: dict[str, dict[str, float]] = {}
    for system in systems:
        # First all at once, so that workers start and load the model once.
        try:
            predict(run, system, sets, config)
        except Exception:
            _log.exception("%s failed, so each of its cells is now tried alone", system.name)
        for name in benchmarks_for(system, sets):
            label = f"{system.name} on {name}"
            # What outlasted one cell's retries is not waited for again by each of the others.
            retry = RetryConfig(times=0) if any(map(is_retryable, failures.values())) else run.retry
            try:
                work = partial(predict, run, system, {name: sets[name]}, config)
                outputs.append(made := _as_task(work, label, retry))
                if taken := made.counts.pop(MICROSECONDS, None):
                    each = round(taken / 1000 / made.counts["predictions"], 1)
                    milliseconds.setdefault(system.name, {})[name] = each
            except Exception as error:
                _log.exception("%s failed", label)
                failures[label] = error
    if failures:
        raise _failed(failures, len(outputs))
    return Output.merge(outputs).model_copy(update={"details": {"milliseconds": milliseconds}})


def predict(
    run: Run, system: System, sets: Mapping[str, ExampleSet], config: EvaluateConfig
) -> Output:
    jobs, label = [*_jobs(run, system, sets, config)], f"evaluate {system.name}"
    if system.weights is None:
        return shards.on_driver(run, label, jobs)
    if system.budget and not all(job.cache.find(job.shard.digest) for job in jobs):
        reachable = system.weights._replace(fetch=for_workers(run, system.weights))
        jobs = [*_jobs(run, system._replace(weights=reachable), sets, config)]
    return shards.on_ray(run, label, jobs, Sizing(most_on_cpus=_MOST_WORKERS))


def benchmarks_for(system: System, sets: Mapping[str, ExampleSet]) -> dict[str, BenchmarkSpec]:
    known = {name: benchmark_named(name, task) for name, (_, task) in sets.items()}
    if system.endpoint:
        known.pop(HELD_OUT, None)  # the user's own corpus, which nobody asked to send away
    return {name: benchmark for name, benchmark in known.items() if benchmark.needs in system.can}


def decodings(
    system: System, sets: Mapping[str, ExampleSet], config: EvaluateConfig
) -> dict[str, str | None]:
    able = benchmarks_for(system, sets).items()
    return {name: system.decoding(benchmark, config.decoding) for name, benchmark in able}


def _jobs(
    run: Run, system: System, sets: Mapping[str, ExampleSet], config: EvaluateConfig
) -> Iterator[ShardJob]:
    fetch = system.weights.fetch if system.weights else None
    precision = config.precision if system.weights else "fp32"
    for name, decoding in decodings(system, sets, config).items():
        files, task = sets[name]
        settings = {"decoding": decoding, "beams": config.beams}
        settings |= {"precision": precision} if precision != "fp32" else {}
        method = ArtifactKey("evaluate", EVALUATION_VERSION, settings)
        cache = run.shard_cache(method, [name, system.name, system.revision])
        cell = Cell(system.name, system.kind, fetch, name, task, decoding or "beam", config.beams)
        cell = cell._replace(endpoint=system.endpoint, precision=precision)
        yield from (ShardJob(cache, shard, partial(answer_shard, cell=cell)) for shard in files)


def _as_task(work: Callable[[], Output], label: str, retry: RetryConfig) -> Output:
    def cell() -> Output:
        return work()

    return retrying(cell, label, retry)()


def _failed(failures: Mapping[str, Exception], done: int) -> ThenwhatError:
    """Each cell has had its retries, so the stage has no more."""
    first = next(iter(failures.values()))
    kind = InputError if isinstance(first, InputError) else ThenwhatError
    return kind(
        f"{len(failures)} of {len(failures) + done} cells failed ({', '.join(failures)}): "
        f"{describe(first).rstrip('.')}. `thenwhat rerun evaluate --onward` does only those."
    )


@stage
def evaluate(
    run: Run,
    models: dict[str, Manifest],
    outside: Sequence[System],
    prepared: Manifest,
    dataset: Manifest | None,
    config: EvaluateConfig,
) -> Manifest:
    """With no dataset, the run has trained nothing."""
    trained = (systems.trained(run.store, model) for model in models.values())
    everyone = [*systems.baselines(config), *trained, *outside]
    inputs = {"benchmarks": prepared, **({"dataset": dataset} if dataset else {}), **models}
    revisions = {
        "systems": {one.name: one.budget and one.revision for one in everyone},
        "asked_for": [name for name in BENCHMARKS if name in config.benchmarks],
    }
    key = ArtifactKey("evaluate", EVALUATION_VERSION, config.identity(), inputs, revisions)

    def build() -> Output:
        sets = _example_sets(run.store, prepared, dataset, config)
        output = fan_out(run, everyone, sets, config)
        output.files |= {f"examples {name}": [*files] for name, (files, _) in sets.items()}
        output.details |= {
            "examples": {name: _digest(run.store, name, one.files) for name, one in sets.items()},
            "budgets": {one.name: one.budget for one in outside},
            "checked": {one.name: [*one.checked] for one in outside},
            "decodings": {one.name: decodings(one, sets, config) for one in everyone},
            "not_run": _not_run(everyone, sets, config.benchmarks),
        }
        return output

    return run.materialise(key, build)


def _digest(store: Store, benchmark: str, files: Sequence[File]) -> str:
    """Of the rows and not of the files, whose bytes change with the Parquet library."""
    rows = [*store.read_rows(files)]
    source = benchmark_named(benchmark).dataset
    if isinstance(source, Dataset) and source.has_gold_events:
        # The tagger only guesses each event's verb, and not alike on all CPUs.
        rows = [row | {"events": [event["text"] for event in row["events"]]} for row in rows]
    return digest_of(rows)[:16]


def _example_sets(
    store: Store, prepared: Manifest, dataset: Manifest | None, config: EvaluateConfig
) -> dict[str, ExampleSet]:
    sets = {}
    for name in (name for name in BENCHMARKS if name in config.benchmarks):
        source = BENCHMARKS[name].dataset
        if isinstance(source, SyntheticDataset):
            examples = examples_in(source.generate())
        elif source.name in prepared.files:
            examples = store.read_rows(prepared.files[source.name])
        else:
            continue
        if config.stories and BENCHMARKS[name].takes_story_limit:
            examples = sample_stories(config.stories, examples)
        sets[name] = ExampleSet(write_examples(store, BENCHMARKS[name].examples(examples)))
    for name in prepared.revisions["benchmarks"]:
        if name not in evaluation_sets():
            sets[name] = ExampleSet(prepared.files[name], prepared.details["tasks"][name])
    if dataset:
        sets[HELD_OUT] = ExampleSet(dataset.files[HELD_OUT])
    return sets


def _not_run(
    everyone: Sequence[System], sets: Mapping[str, ExampleSet], asked_for: Sequence[str]
) -> dict[str, str]:
    """Why, and what to do about it."""
    done = {name for one in everyone for name in benchmarks_for(one, sets) if sets[name].files}

    def why(name: str) -> str:
        if name == HELD_OUT:
            return "No source document was held out." if name in sets else "Nothing was trained."
        if name in BENCHMARKS and name not in asked_for:
            return "It is not in evaluate.benchmarks."
        if name not in sets:
            source = evaluation_sets()[BENCHMARKS[name].dataset.name].folder
            return (
                f"Get its data with `thenwhat data fetch {source} --data DIR`, and pass --data DIR."
            )
        return "No system here can do it." if sets[name].files else "Its files give no example."

    expected = [
        name for name, spec in BENCHMARKS.items() if name in asked_for or spec.runs_by_default
    ]
    return {name: why(name) for name in [*expected, *sets, HELD_OUT] if name not in done}
