"""Noise chains into denoising examples, by shuffling and deletion, a whole table at once."""

import itertools
import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from storage import schemas
from thenwhat.examples import WORDS_ADDED
from thenwhat.linking.words import lists_of


def training_examples(chains: pa.Table, shuffles: int, deletion: float) -> pa.Table:
    """Noise each chain. Its `sample_key` is its seed, so the chains beside it do not matter."""
    seeds, events = chains["sample_key"].to_numpy(), chains["events"].combine_chunks()
    lengths = pc.list_value_length(events).to_numpy()
    words = pc.count_substring(events.flatten().field("text"), " ").to_numpy() + 1 + WORDS_ADDED
    chains = chains.append_column("words", [np.add.reduceat(words, lengths.cumsum() - lengths)])
    parts = []
    for length in np.unique(lengths).tolist():
        rows = np.flatnonzero(lengths == length)
        count = min(shuffles, math.factorial(length))
        examples = chains.take(rows.repeat(count))
        numbers = pa.array(np.tile(np.arange(count), len(rows))).cast(schemas.TEXT)
        ids = pc.binary_join_element_wise(examples["chain_id"], numbers, "/")
        shown = _corruptions(seeds[rows], length, count, deletion)
        examples = examples.append_column("example_id", ids).append_column("shown", shown)
        parts.append(examples.select(schemas.EXAMPLES.names).cast(schemas.EXAMPLES))
    return pa.concat_tables(parts)


def _corruptions(seeds: NDArray[np.uint64], length: int, count: int, deletion: float) -> pa.Array:
    """For each seed, `count` distinct permutations with some events deleted, but never all."""
    orders = np.empty((len(seeds), count, length), np.int32)
    kept = np.empty(orders.shape, bool)
    for number in range(count):
        kept[:, number] = _uniform(seeds, (number, 0), length) >= deletion
        pending = np.arange(len(seeds))
        for attempt in itertools.count(1):
            order = _uniform(seeds[pending], (number, attempt), length).argsort(kind="stable")
            orders[pending, number] = order
            pending = pending[(orders[pending, :number] == order[:, None]).all(2).any(1)]
            if not len(pending):
                break
    kept[..., 0] |= ~kept.any(2)
    return lists_of(pa.array(orders[kept]), kept.sum(2).ravel())


def _uniform(seeds: NDArray[np.uint64], draw: tuple[int, int], count: int) -> NDArray[np.float64]:
    """For each seed, `count` uniform numbers in [0, 1), from the stateless SplitMix64."""
    steps = np.arange(1, count + 1, dtype=np.uint64) + np.uint64(draw[0] << 40 | draw[1] << 16)
    bits = seeds[:, None] + steps * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return ((bits ^ bits >> np.uint64(31)) >> np.uint64(11)) / 2.0**53
