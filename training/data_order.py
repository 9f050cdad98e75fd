"""One global order of examples: a function of the seed and the step, never of the workers."""

from collections.abc import Iterator, Sequence
from itertools import count, islice

import numpy as np

_BATCHES_PER_WINDOW = 50


def batches(
    lengths: Sequence[int], batch_size: int, seed: int, first_step: int = 0
) -> Iterator[list[int]]:
    """Endless full batches of example indices, each of similar lengths to spare padding."""
    return islice(_from_start(lengths, batch_size, seed), first_step, None)


def _from_start(lengths: Sequence[int], batch_size: int, seed: int) -> Iterator[list[int]]:
    random = np.random.default_rng(seed)
    stream = (int(index) for _ in count() for index in random.permutation(len(lengths)))
    per_window = max(1, min(_BATCHES_PER_WINDOW, len(lengths) // batch_size))
    while True:
        window = sorted(islice(stream, per_window * batch_size), key=lengths.__getitem__)
        for number in random.permutation(per_window):
            yield window[number * batch_size : (number + 1) * batch_size]
