"""Decide where a corpus's files are read: in this process, in worker processes, or on Ray.

The choice changes no row, id or shard.
"""

from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, as_completed
from contextlib import closing
from functools import partial
from itertools import chain

from storage.filesystems import is_permission_error, is_remote
from storage.shard_cache import ShardCache
from tasks.config import IngestConfig
from tasks.ingest.rows import Item, Row, list_rows
from tasks.ingest.shards import FileGroup
from tasks.runtime.actors import Crash, Sizing, run_all
from tasks.runtime.cluster import Cluster
from tasks.runtime.display import current_display
from tasks.runtime.processes import max_processes, process_pool
from tasks.runtime.shards import prefetching_map
from thenwhat.corpus.document import Document

_MIN_BYTES_PER_WORKER = 4 * 10**6  # less is read sooner than a worker starts
_MAX_WORKERS_PER_READER = 4  # about as many as one process can feed with documents
_BATCH_CHARACTERS = 250_000
_BATCH_ITEMS = 1000


def read_groups(
    groups: Sequence[FileGroup], cache: ShardCache, config: IngestConfig, cluster: Cluster
) -> Generator[FileGroup, None, None]:
    """Read each group into the cache, and yield it once it is there."""
    pending = sorted(groups, key=lambda group: -group.size)  # so that workers finish together
    if cluster.address:
        # Its nodes need not see this machine's disk. A file that dominates is better split here.
        limit = _total_size(pending) / 2
        remote = [group for group in pending if _is_on_s3(group) and group.size <= limit]
        if _total_size(remote) >= 2 * _MIN_BYTES_PER_WORKER:
            finished = set()
            for group in _on_cluster(remote, cache, config, cluster):
                finished.add(group.key)
                yield group
            pending = [group for group in pending if group.key not in finished]
    capacity = max_processes()
    count = min(
        cluster.workers or capacity, capacity, _total_size(pending) // _MIN_BYTES_PER_WORKER
    )
    if count > 1:
        yield from _in_processes(pending, cache, config, count)
    else:
        for group in pending:
            group.fingerprints(cache, config)
            yield group


def _on_cluster(
    groups: Sequence[FileGroup], cache: ShardCache, config: IngestConfig, cluster: Cluster
) -> Iterator[FileGroup]:
    """Yield the groups that the cluster could read."""
    jobs = [partial(group.fingerprints, cache, config) for group in groups]
    try:
        with closing(run_all(cluster, jobs, Sizing(per_gpu=0))) as results:
            yield from (groups[i] for i, result in results if not isinstance(result, Crash))
    except Exception as error:
        if not is_permission_error(error):
            raise
        current_display.get().note("Ray's nodes may not read the corpus, so it is read here.")


def _in_processes(
    groups: Sequence[FileGroup], cache: ShardCache, config: IngestConfig, count: int
) -> Iterator[FileGroup]:
    """Give each worker whole files, but split any that would keep one busy long after the rest."""
    limit = _total_size(groups) / min(count, _MAX_WORKERS_PER_READER)
    with process_pool(count) as pool:
        for group in (group for group in groups if group.size > limit):
            group.fingerprints(cache, config, partial(_rows_in_pool, pool, 2 * count))
            yield group
        whole = (group for group in groups if group.size <= limit)
        futures = {pool.submit(group.fingerprints, cache, config): group for group in whole}
        for future in as_completed(futures):
            future.result()
            yield futures[future]


def _rows_in_pool(
    pool: Executor, prefetch: int, items: Iterable[Item], file_digest: str, config: IngestConfig
) -> Iterator[Row]:
    """`rows_of`, where this process parses the file and the workers segment its documents."""
    work = partial(list_rows, file_digest=file_digest, config=config)
    return chain.from_iterable(prefetching_map(pool, work, _batches(items), prefetch))


def _batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    batch, characters = [], 0
    for position, item in items:
        batch.append((position, item))
        characters += len(item.text) + len(item.context) if isinstance(item, Document) else 0
        if characters >= _BATCH_CHARACTERS or len(batch) == _BATCH_ITEMS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _total_size(groups: Iterable[FileGroup]) -> int:
    return sum(group.size for group in groups)


def _is_on_s3(group: FileGroup) -> bool:
    return all(is_remote(source.location) for source in group.sources.values())
