"""Batches of similar lengths, to spare padding."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

_Item = TypeVar("_Item")


def by_length(
    items: Iterable[_Item], length: Callable[[_Item], int], room: int
) -> Iterator[list[_Item]]:
    """Padded to its longest item, a batch fits in `room`, unless that item alone does not."""
    batch: list[_Item] = []
    for item in sorted(items, key=length):
        if batch and (len(batch) + 1) * length(item) > room:
            yield batch
            batch = []
        batch.append(item)
    if batch:
        yield batch
