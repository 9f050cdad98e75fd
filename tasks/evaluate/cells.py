"""Run the cells of an evaluation. A cell is one system on one benchmark, and fails alone."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from storage.artifacts import ArtifactKey
from storage.records import File, Output
from tasks.config import EVALUATION_VERSION, EvaluateConfig, RetryConfig
from tasks.evaluate.systems import System
from tasks.evaluate.worker import MICROSECONDS, Cell, answer_shard
from tasks.runtime import shards
from tasks.runtime.actors import Sizing
from tasks.runtime.retries import is_retryable
from tasks.runtime.run import Run
from tasks.runtime.shards import ShardJob
from tasks.runtime.stage import retrying
from tasks.train.stage import for_workers
from thenwhat.benchmarks import HELD_OUT, BenchmarkSpec, benchmark_named
from thenwhat.errors import InputError, ThenwhatError, describe

_MAX_CPU_WORKERS = 4  # each holds a whole model, and they divide the cores
_log = logging.getLogger(__name__)


class ExampleSet(NamedTuple):
    files: Sequence[File]
    task: str | None = None  # only for a user's file, which has no registered spec


def run_cells(
    run: Run,
    systems: Sequence[System],
    example_sets: Mapping[str, ExampleSet],
    config: EvaluateConfig,
) -> Output:
    """Try every cell. Finished shards are cached, so a rerun does only the cells that failed."""
    outputs: list[Output] = []
    failures: dict[str, Exception] = {}
    milliseconds: dict[str, dict[str, float]] = {}
    for system in systems:
        # First all at once, so that workers start and load the model once.
        try:
            predict(run, system, example_sets, config)
        except Exception:
            _log.exception("%s failed, so each of its cells is now tried alone", system.name)
        for name in benchmarks_for(system, example_sets):
            label = f"{system.name} on {name}"
            # Once an outage has outlasted one cell's retries, the other cells do not retry.
            retry = RetryConfig(times=0) if any(map(is_retryable, failures.values())) else run.retry
            try:
                work = partial(predict, run, system, {name: example_sets[name]}, config)
                output = _as_task(work, label, retry)
                outputs.append(output)
                if microseconds := output.counts.pop(MICROSECONDS, None):
                    per_example = round(microseconds / 1000 / output.counts["predictions"], 1)
                    milliseconds.setdefault(system.name, {})[name] = per_example
            except Exception as error:
                _log.exception("%s failed", label)
                failures[label] = error
    if failures:
        raise _summary_error(failures, len(outputs))
    return Output.merge(outputs).model_copy(update={"details": {"milliseconds": milliseconds}})


def predict(
    run: Run, system: System, example_sets: Mapping[str, ExampleSet], config: EvaluateConfig
) -> Output:
    """One system's predictions: baselines and prompted models on the driver, others on Ray."""
    jobs, label = list(_jobs(run, system, example_sets, config)), f"evaluate {system.name}"
    if system.weights is None:
        return shards.on_driver(run, label, jobs)
    if system.budget and not all(job.cache.find(job.shard.digest) for job in jobs):
        shared_weights = system.weights._replace(fetch=for_workers(run, system.weights))
        jobs = list(_jobs(run, system._replace(weights=shared_weights), example_sets, config))
    return shards.on_ray(run, label, jobs, Sizing(max_on_cpus=_MAX_CPU_WORKERS))


def benchmarks_for(
    system: System, example_sets: Mapping[str, ExampleSet]
) -> dict[str, BenchmarkSpec]:
    specs = {name: benchmark_named(name, task) for name, (_, task) in example_sets.items()}
    if system.endpoint:
        specs.pop(HELD_OUT, None)  # never send the user's corpus to a server
    return {
        name: benchmark
        for name, benchmark in specs.items()
        if benchmark.needs in system.spec.capabilities
    }


def decodings(
    system: System, example_sets: Mapping[str, ExampleSet], config: EvaluateConfig
) -> dict[str, str | None]:
    supported = benchmarks_for(system, example_sets).items()
    return {name: system.decoding(benchmark, config) for name, benchmark in supported}


def _jobs(
    run: Run, system: System, example_sets: Mapping[str, ExampleSet], config: EvaluateConfig
) -> Iterator[ShardJob]:
    fetch = system.weights.fetch if system.weights else None
    precision = config.precision if system.weights else "fp32"
    for name, decoding in decodings(system, example_sets, config).items():
        files, task_name = example_sets[name]
        task = benchmark_named(name, task_name).task
        settings = {"decoding": decoding, "beams": config.beams}
        settings |= {"precision": precision} if precision != "fp32" else {}
        method = ArtifactKey("evaluate", EVALUATION_VERSION, settings)
        cache = run.shard_cache(method, [name, system.name, system.revision])
        cell = Cell(system.name, system.spec, fetch, name, task, decoding or "beam", config.beams)
        cell = cell._replace(endpoint=system.endpoint, precision=precision)
        yield from (ShardJob(cache, shard, partial(answer_shard, cell=cell)) for shard in files)


def _as_task(work: Callable[[], Output], label: str, retry: RetryConfig) -> Output:
    def cell() -> Output:  # Prefect needs a named function, not a partial
        return work()

    return retrying(cell, label, retry)()


def _summary_error(failures: Mapping[str, Exception], done: int) -> ThenwhatError:
    """A non-retryable error for the stage, since each cell has had its own retries."""
    first = next(iter(failures.values()))
    error_type = InputError if isinstance(first, InputError) else ThenwhatError
    return error_type(
        f"{len(failures)} of {len(failures) + done} cells failed ({', '.join(failures)}): "
        f"{describe(first).rstrip('.')}. `thenwhat rerun evaluate --onward` does only those."
    )
