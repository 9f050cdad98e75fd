"""Use several cores in the driver: Arrow, NumPy and DuckDB release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from storage.views import THREADS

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
