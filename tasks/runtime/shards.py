"""Work through a stage shard by shard, doing only what the pool has no result for."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import NamedTuple, TypeVar

from storage.records import File, Output
from storage.shard_cache import ShardCache
from storage.store import Store
from storage.views import THREADS
from tasks.runtime.actors import Crash, Sizing, run_all
from tasks.runtime.run import Run
from thenwhat.errors import TransientError

# MERGED Use several cores in the driver: Arrow, NumPy and DuckDB release the GIL.
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def in_threads(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """Like `map`, and in its order. Unlike an executor's, it prefetches only a few items."""
    pending: deque[Future[_Result]] = deque()
    executor = ThreadPoolExecutor(THREADS)
    try:
        for item in items:
            pending.append(executor.submit(work, item))
            if len(pending) > 2 * THREADS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        executor.shutdown(cancel_futures=True)


# Then they are looked into: if every shard crashes, there is no point in trying the rest.
_CRASHES_AT_A_TIME = 8


class ShardJob(NamedTuple):
    cache: ShardCache
    shard: File
    work: Callable[[Store, File], Output]  # must pickle, and be a function of the shard alone

    def result(self) -> Output:
        """A worker puts this in the pool itself, so it outlives a driver that dies."""
        make = partial(self.work, self.cache.store, self.shard)
        return self.cache.get_or_build(self.shard.digest, make)


def on_driver(run: Run, label: str, jobs: Sequence[ShardJob]) -> Output:
    with run.display.progress(label, _rows(jobs)) as show:
        results, done = [], 0
        for job, result in zip(jobs, in_threads(ShardJob.result, jobs), strict=True):
            results.append(result)
            show(done := done + job.shard.rows)
    return Output.merge(results)


def on_ray(
    run: Run,
    label: str,
    jobs: Sequence[ShardJob],
    sizing: Sizing,
    rescue: Callable[[ShardJob], ShardJob] | None = None,
) -> Output:
    """`rescue` turns a job that keeps killing its worker into one that may not."""
    results = {
        at: found for at, job in enumerate(jobs) if (found := job.cache.find(job.shard.digest))
    }
    missing = {at: job for at, job in enumerate(jobs) if at not in results}
    done, rescued = _rows(jobs[at] for at in results), set()
    while missing:
        numbers, crashes = list(missing), {}
        answers = run_all(run.cluster, [job.result for job in missing.values()], sizing)
        with run.display.progress(label, _rows(jobs), done) as show, closing(answers):
            for number, answer in answers:
                at = numbers[number]
                if isinstance(answer, Crash):
                    crashes[at] = answer
                else:
                    results[at] = answer
                    show(done := done + missing.pop(at).shard.rows)
                if len(crashes) == _CRASHES_AT_A_TIME:
                    break
        for at, crash in crashes.items():
            if rescue is None or at in rescued:
                raise TransientError(f"A shard of {label} keeps failing: {crash.reason}.")
            missing[at] = rescue(missing[at])
            rescued.add(at)
    return Output.merge(results[at] for at in range(len(jobs)))


def _rows(jobs: Iterable[ShardJob]) -> int:
    return sum(job.shard.rows for job in jobs)
