"""Load the loop's examples, from a list or from Parquet files of any size.

Their order is a function of the seed and the step, and never of the number of ranks.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import count, islice
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from storage.records import File
from storage.store import Store

_BATCHES_PER_WINDOW = 50
_COLUMNS = ["events", "shown", "words", "context", "marks"]  # most files lack the last two
_FILES_PER_BUFFER = 16


class Data(Protocol):
    def batches(self, size: int, seed: int, first_step: int) -> Iterator[list[Any]]:
        """Endless full batches, the same for every rank."""

    def validation(self) -> Iterator[list[Any]]:
        """The examples to validate on, a file at a time."""


class InMemory(NamedTuple):
    examples: Sequence[Any]
    lengths: Sequence[int]

    def batches(self, size: int, seed: int, first_step: int) -> Iterator[list[Any]]:
        for indices in endless_batches(self.lengths, size, seed, first_step):
            yield [self.examples[i] for i in indices]

    def validation(self) -> Iterator[list[Any]]:
        return iter(())


class _ShuffleBuffer(NamedTuple):
    """Every `stride`th example of some files. A file has few books, so a buffer draws on many."""

    files: Sequence[File]
    offset: int
    stride: int

    def rows(self) -> int:
        return sum(len(range(self.offset, file.rows, self.stride)) for file in self.files)


class Streamed(NamedTuple):
    """Examples in a store. Only a buffer of about `buffer_rows` is ever in memory."""

    store: Store
    files: Sequence[File]
    validation_files: Sequence[File] = ()
    buffer_rows: int = 50_000

    def batches(self, size: int, seed: int, first_step: int) -> Iterator[list[Any]]:
        if sum(file.rows for file in self.files) <= self.buffer_rows:
            table = self._read(_ShuffleBuffer(self.files, 0, 1))
            for indices in endless_batches(table["words"].to_pylist(), size, seed, first_step):
                yield table.take(indices).to_pylist()
        # A buffer's steps are known from the manifest, so a resumed run reads none that it skips.
        for number, buffer in enumerate(self._buffers(seed)):
            if first_step < (steps := math.ceil(buffer.rows() / size)):
                yield from self._batches_of(buffer, size, [seed, number], first_step)
            first_step = max(0, first_step - steps)

    def validation(self) -> Iterator[list[Any]]:
        for file in self.validation_files:
            yield self.store.read_table(file, _COLUMNS).to_pylist()

    def _buffers(self, seed: int) -> Iterator[_ShuffleBuffer]:
        groups = math.ceil(len(self.files) / _FILES_PER_BUFFER)
        for epoch in count():
            rng, buffers = np.random.default_rng([seed, epoch]), []
            for numbers in np.array_split(rng.permutation(len(self.files)), groups):
                files = [self.files[i] for i in numbers]
                stride = math.ceil(sum(file.rows for file in files) / self.buffer_rows)
                buffers += [_ShuffleBuffer(files, offset, stride) for offset in range(stride)]
            yield from (buffers[i] for i in rng.permutation(len(buffers)))

    def _batches_of(
        self, buffer: _ShuffleBuffer, size: int, seed: list[int], skipped: int
    ) -> Iterator[list[Any]]:
        table = self._read(buffer)
        for indices in islice(one_epoch(table["words"].to_pylist(), size, seed), skipped, None):
            yield table.take(indices).to_pylist()

    def _read(self, buffer: _ShuffleBuffer) -> pa.RecordBatch:
        batchs = []
        for file in buffer.files:
            start = 0
            for batch in self.store.read_batches(file, _COLUMNS):
                first = (buffer.offset - start) % buffer.stride
                batchs.append(batch.take(np.arange(first, len(batch), buffer.stride)))
                start += len(batch)
        return pa.concat_batches(batchs)


def endless_batches(
    lengths: Sequence[int], size: int, seed: int, first_step: int = 0
) -> Iterator[list[int]]:
    """Full batches of example indices, epoch after epoch."""
    rng = np.random.default_rng(seed)
    stream = (int(index) for _ in count() for index in rng.permutation(len(lengths)))
    return islice(_bucket_by_length(stream, lengths, size, rng), first_step, None)


def one_epoch(lengths: Sequence[int], size: int, seed: Sequence[int]) -> Iterator[list[int]]:
    """Every index once, and a few twice to fill the last batch."""
    rng = np.random.default_rng(seed)
    filled = np.resize(rng.permutation(len(lengths)), -(-len(lengths) // size) * size)
    return _bucket_by_length(iter(filled.tolist()), lengths, size, rng)


def _bucket_by_length(
    stream: Iterator[int], lengths: Sequence[int], size: int, rng: np.random.Generator
) -> Iterator[list[int]]:
    """Batch examples of similar length, which saves padding and gives the ranks equal work."""
    per_window = max(1, min(_BATCHES_PER_WINDOW, len(lengths) // size))
    while window := sorted(islice(stream, per_window * size), key=lengths.__getitem__):
        for number in rng.permutation(len(window) // size):
            yield window[number * size : (number + 1) * size]
