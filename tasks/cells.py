"""Evaluation's fan-out. A cell is one system on one benchmark, and succeeds or fails alone."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from storage.artifacts import Recipe
from storage.records import File, Output
from tasks import shards
from tasks.base_models import for_workers
from tasks.config import EVALUATION_VERSION, EvaluateConfig, RetryConfig
from tasks.faults import may_pass
from tasks.run import Run
from tasks.shard_work import MICROSECONDS, Cell, answer_shard
from tasks.shards import ShardJob
from tasks.stage import retrying
from tasks.systems import System
from tasks.workers import Sizing
from thenwhat.benchmarks import HELD_OUT, BenchmarkSpec, benchmark_named
from thenwhat.errors import InputError, ThenwhatError, describe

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
            retry = RetryConfig(times=0) if any(map(may_pass, failures.values())) else run.retry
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
        return shards.here(run, label, jobs)
    if system.budget and not all(job.pool.find(job.shard.digest) for job in jobs):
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
        method = Recipe("evaluate", EVALUATION_VERSION, settings)
        pool = run.pool(method, [name, system.name, system.revision])
        cell = Cell(system.name, system.kind, fetch, name, task, decoding or "beam", config.beams)
        cell = cell._replace(endpoint=system.endpoint, precision=precision)
        yield from (ShardJob(pool, shard, partial(answer_shard, cell=cell)) for shard in files)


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
