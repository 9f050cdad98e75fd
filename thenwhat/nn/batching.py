"""Batch sequences of similar length, to save padding."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

_Item = TypeVar("_Item")


def by_length(
    items: Iterable[_Item], length: Callable[[_Item], int], max_tokens: int
) -> Iterator[list[_Item]]:
    """Yield batches of at most `max_tokens` once padded. A longer item gets a batch to itself."""
    batch: list[_Item] = []
    for item in sorted(items, key=length):
        if batch and (len(batch) + 1) * length(item) > max_tokens:
            yield batch
            batch = []
        batch.append(item)
    if batch:
        yield batch
