"""One global order of examples: a function of the seed and the step, never of the workers."""

from collections.abc import Iterator, Sequence
from itertools import count, islice

import numpy as np

_BATCHES_PER_WINDOW = 50


def endless_batches(
    lengths: Sequence[int], size: int, seed: int, first_step: int = 0
) -> Iterator[list[int]]:
    """Full batches of example indices, pass after pass."""
    random = np.random.default_rng(seed)
    stream = (int(index) for _ in count() for index in random.permutation(len(lengths)))
    return islice(_alike_in_length(stream, lengths, size, random), first_step, None)


def one_pass(lengths: Sequence[int], size: int, seed: Sequence[int]) -> Iterator[list[int]]:
    """Every index once, and a few twice to fill the last batch."""
    random = np.random.default_rng(seed)
    filled = np.resize(random.permutation(len(lengths)), -(-len(lengths) // size) * size)
    return _alike_in_length(iter(filled.tolist()), lengths, size, random)


def _alike_in_length(
    stream: Iterator[int], lengths: Sequence[int], size: int, random: np.random.Generator
) -> Iterator[list[int]]:
    """That spares attention its padding, and gives the ranks equal work."""
    per_window = max(1, min(_BATCHES_PER_WINDOW, len(lengths) // size))
    while window := sorted(islice(stream, per_window * size), key=lengths.__getitem__):
        for number in random.permutation(len(window) // size):
            yield window[number * size : (number + 1) * size]
