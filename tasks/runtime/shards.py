"""Run a stage shard by shard, on the driver's threads or on Ray, skipping cached shards."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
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

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
# After this many, the crashes are handled first: if every shard crashes, the rest need not run.
_MAX_PENDING_CRASHES = 8


class ShardJob(NamedTuple):
    """The work to do on one shard, and the cache that keeps its result."""

    cache: ShardCache
    shard: File
    work: Callable[[Store, File], Output]  # must pickle, and be a function of the shard alone

    def result(self) -> Output:
        """Find or compute it. The worker caches it, so it outlives a driver that dies."""
        build = partial(self.work, self.cache.store, self.shard)
        return self.cache.get_or_build(self.shard.digest, build)


def on_driver(run: Run, label: str, jobs: Sequence[ShardJob]) -> Output:
    """Run the jobs in this process's threads, and merge their results."""
    results, done = [], 0
    with run.display.progress(label, _rows(jobs)) as show:
        for job, result in zip(jobs, in_threads(ShardJob.result, jobs), strict=True):
            results.append(result)
            done += job.shard.rows
            show(done)
    return Output.merge(results)


def on_ray(
    run: Run,
    label: str,
    jobs: Sequence[ShardJob],
    sizing: Sizing,
    rescue: Callable[[ShardJob], ShardJob] | None = None,
) -> Output:
    """Run the uncached jobs on Ray actors, and merge all the results. With none, no Ray starts.

    `rescue` turns a job that keeps killing its worker into one that may not.
    """
    results = {
        i: cached for i, job in enumerate(jobs) if (cached := job.cache.find(job.shard.digest))
    }
    missing = {i: job for i, job in enumerate(jobs) if i not in results}
    done, rescued = _rows(jobs[i] for i in results), set()
    while missing:
        indices, crashes = list(missing), {}
        finished = run_all(run.cluster, [job.result for job in missing.values()], sizing)
        with run.display.progress(label, _rows(jobs), done) as show, closing(finished):
            for position, result in finished:
                i = indices[position]
                if isinstance(result, Crash):
                    crashes[i] = result
                else:
                    results[i] = result
                    done += missing.pop(i).shard.rows
                    show(done)
                if len(crashes) == _MAX_PENDING_CRASHES:
                    break
        for i, crash in crashes.items():
            if rescue is None or i in rescued:
                raise TransientError(f"A shard of {label} keeps failing: {crash.reason}.")
            missing[i] = rescue(missing[i])
            rescued.add(i)
    return Output.merge(results[i] for i in range(len(jobs)))


def in_threads(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """`map` on several cores, since Arrow, NumPy and DuckDB release the GIL."""
    executor = ThreadPoolExecutor(THREADS)
    try:
        yield from prefetching_map(executor, work, items, 2 * THREADS)
    finally:
        executor.shutdown(cancel_futures=True)


def prefetching_map(
    executor: Executor, work: Callable[[_Item], _Result], items: Iterable[_Item], prefetch: int
) -> Iterator[_Result]:
    """Like the executor's `map`, but only `prefetch` items ahead, which bounds memory."""
    pending: deque[Future[_Result]] = deque()
    for item in items:
        pending.append(executor.submit(work, item))
        if len(pending) > prefetch:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def _rows(jobs: Iterable[ShardJob]) -> int:
    return sum(job.shard.rows for job in jobs)
