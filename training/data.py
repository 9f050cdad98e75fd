"""Where the loop's examples come from: a list, or Parquet files of any size."""

import math
from collections.abc import Iterator, Sequence
from itertools import count, islice
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from storage.records import File
from storage.store import Store

# MERGED One global order of examples: a function of the seed and the step, never of the workers.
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


_COLUMNS = ["events", "shown", "words", "context", "marks"]  # most files lack the last two
_FILES_IN_A_POOL = 16


class Data(Protocol):
    def batches(self, size: int, seed: int, first_step: int) -> Iterator[list[Any]]:
        """Endless full batches, the same for every rank."""

    def validation(self) -> Iterator[list[Any]]:
        """The examples to validate on, a part at a time."""


class InMemory(NamedTuple):
    examples: Sequence[Any]
    lengths: Sequence[int]

    def batches(self, size: int, seed: int, first_step: int) -> Iterator[list[Any]]:
        for indices in endless_batches(self.lengths, size, seed, first_step):
            yield [self.examples[at] for at in indices]

    def validation(self) -> Iterator[list[Any]]:
        return iter(())


class _Pool(NamedTuple):
    """Every `stride`th example of some files. A file has few books, so a pool draws on many."""

    files: Sequence[File]
    offset: int
    stride: int

    def rows(self) -> int:
        return sum(len(range(self.offset, file.rows, self.stride)) for file in self.files)


class Streamed(NamedTuple):
    """Examples in a store. Only a pool of about `pool_rows` is ever in memory."""

    store: Store
    files: Sequence[File]
    validation_files: Sequence[File] = ()
    pool_rows: int = 50_000

    def batches(self, size: int, seed: int, first_step: int) -> Iterator[list[Any]]:
        if sum(file.rows for file in self.files) <= self.pool_rows:
            table = self._read(_Pool(self.files, 0, 1))
            for indices in endless_batches(table["words"].to_pylist(), size, seed, first_step):
                yield table.take(indices).to_pylist()
        # A pool's steps are known from the manifest, so a resumed run reads none that it skips.
        for number, pool in enumerate(self._pools(seed)):
            if first_step < (steps := math.ceil(pool.rows() / size)):
                yield from self._batches_of(pool, size, [seed, number], first_step)
            first_step = max(0, first_step - steps)

    def validation(self) -> Iterator[list[Any]]:
        for file in self.validation_files:
            yield self.store.read_table(file, _COLUMNS).to_pylist()

    def _pools(self, seed: int) -> Iterator[_Pool]:
        groups = math.ceil(len(self.files) / _FILES_IN_A_POOL)
        for epoch in count():
            random, pools = np.random.default_rng([seed, epoch]), []
            for numbers in np.array_split(random.permutation(len(self.files)), groups):
                files = [self.files[at] for at in numbers]
                stride = math.ceil(sum(file.rows for file in files) / self.pool_rows)
                pools += [_Pool(files, offset, stride) for offset in range(stride)]
            yield from (pools[at] for at in random.permutation(len(pools)))

    def _batches_of(
        self, pool: _Pool, size: int, seed: list[int], skipped: int
    ) -> Iterator[list[Any]]:
        table = self._read(pool)
        for indices in islice(one_pass(table["words"].to_pylist(), size, seed), skipped, None):
            yield table.take(indices).to_pylist()

    def _read(self, pool: _Pool) -> pa.RecordBatch:
        parts = []
        for file in pool.files:
            start = 0
            for part in self.store.read_batches(file, _COLUMNS):
                first = (pool.offset - start) % pool.stride
                parts.append(part.take(np.arange(first, len(part), pool.stride)))
                start += len(part)
        return pa.concat_batches(parts)
