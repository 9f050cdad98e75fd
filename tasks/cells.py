"""Evaluation's fan-out. A cell is one system on one benchmark, and succeeds or fails alone."""

import contextlib
import logging
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from storage.artifacts import Recipe
from storage.records import File, Output
from tasks import shards
from tasks.base_models import for_workers
from tasks.config import EvaluateConfig, RetryConfig
from tasks.run import Run
from tasks.shard_work import Cell, answer_shard
from tasks.shards import ShardJob
from tasks.stage import retrying
from tasks.systems import System
from thenwhat.benchmarks import benchmark_named
from thenwhat.errors import InputError, ThenwhatError, describe

VERSION = 2
_MOST_WORKERS = 4  # each holds a whole model, and shares out the cores


class ExampleSet(NamedTuple):
    files: Sequence[File]
    task: str | None = None  # of a user's own


def fan_out(
    run: Run, systems: Sequence[System], sets: Mapping[str, ExampleSet], config: EvaluateConfig
) -> Output:
    """Every cell is tried. What is done stays in the pool, so a rerun does only the failed."""
    outputs, failures = [], {}
    for system in systems:
        jobs = dict(_jobs(run, system, sets, config))
        # First all at once, so that workers start and load the model once. Its cells then say why.
        with contextlib.suppress(Exception):
            _work(run, system, f"evaluate {system.name}", [j for own in jobs.values() for j in own])
        for name, own in jobs.items():
            label = f"{system.name} on {name}"
            # What outlasted one cell's retries is not waited for again by each of the others.
            retry = RetryConfig(times=0) if failures else run.retry
            try:
                outputs.append(_as_task(run, system, label, own, retry))
            except Exception as error:
                logging.getLogger(__name__).exception("%s failed", label)
                failures[label] = error
    if failures:
        raise _failed(failures, len(outputs))
    return Output.merge(outputs)


def predict(
    run: Run, system: System, sets: Mapping[str, ExampleSet], config: EvaluateConfig
) -> Output:
    jobs = [job for _, own in _jobs(run, system, sets, config) for job in own]
    return _work(run, system, f"evaluate {system.name}", jobs)


def names_for(system: System, sets: Mapping[str, ExampleSet]) -> list[str]:
    return [name for name in sets if benchmark_named(name, sets[name].task).needs in system.can]


def _jobs(
    run: Run, system: System, sets: Mapping[str, ExampleSet], config: EvaluateConfig
) -> Iterator[tuple[str, list[ShardJob]]]:
    names, fetch = names_for(system, sets), system.weights and system.weights.fetch
    if names and system.weights and not system.is_ours:
        fetch = for_workers(run, system.weights)
    for name in names:
        files, task = sets[name]
        decoding = benchmark_named(name, task).decoding(config.decoding)
        method = Recipe("evaluate", VERSION, {"decoding": decoding, "beams": config.beams})
        pool = run.pool(method, [name, system.name, system.revision])
        cell = Cell(system.name, system.kind, fetch, name, task, decoding, config.beams)
        yield name, [ShardJob(pool, shard, partial(answer_shard, cell=cell)) for shard in files]


def _as_task(
    run: Run, system: System, label: str, jobs: Sequence[ShardJob], retry: RetryConfig
) -> Output:
    def cell() -> Output:
        return _work(run, system, label, jobs)

    return retrying(cell, label, retry)()


def _work(run: Run, system: System, label: str, jobs: Sequence[ShardJob]) -> Output:
    if system.weights:
        return shards.on_ray(run, label, jobs, _MOST_WORKERS)
    return shards.here(run, label, jobs)


def _failed(failures: Mapping[str, Exception], done: int) -> ThenwhatError:
    """Each cell has had its retries, so the stage has no more."""
    first = next(iter(failures.values()))
    kind = InputError if isinstance(first, InputError) else ThenwhatError
    return kind(
        f"{len(failures)} of {len(failures) + done} cells failed ({', '.join(failures)}): "
        f"{describe(first).rstrip('.')}. `thenwhat rerun evaluate --onward` does only those."
    )
