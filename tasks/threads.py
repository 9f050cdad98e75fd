"""Use several cores in the driver: Arrow, NumPy and DuckDB work without Python's lock."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from storage.views import THREADS

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def in_threads(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """Like `map`, and in its order. Unlike an executor's, it takes only a few items ahead."""
    under_way: deque[Future[_Result]] = deque()
    executor = ThreadPoolExecutor(THREADS)
    try:
        for item in items:
            under_way.append(executor.submit(work, item))
            if len(under_way) > 2 * THREADS:
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()
    finally:
        executor.shutdown(cancel_futures=True)
