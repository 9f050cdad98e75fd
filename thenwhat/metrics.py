"""Pairwise accuracy and its interval, and ROUGE-L."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

_RESAMPLES = 2000


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def pairwise_accuracy(gold: Sequence[int], predicted: Sequence[int]) -> float:
    """The share of gold pairs that are in order. An omitted event's pairs are wrong."""
    place = {event: at for at, event in enumerate(predicted)}
    pairs = list(combinations(gold, 2))
    return sum(a in place and b in place and place[a] < place[b] for a, b in pairs) / len(pairs)


def rouge_l(first: Sequence[str], second: Sequence[str]) -> float:
    """The F1 of the longest common subsequence of words."""
    longest = [0] * (len(second) + 1)
    for word in first:
        before = longest.copy()
        for at, other in enumerate(second):
            longest[at + 1] = before[at] + 1 if word == other else max(before[at + 1], longest[at])
    return 2 * longest[-1] / max(len(first) + len(second), 1)


def bootstrap_mean(values: Sequence[float], groups: Sequence[str]) -> Estimate:
    """The mean, with a 95% interval from resampling whole groups: a story's rows are alike."""
    _, group_of = np.unique(groups, return_inverse=True)
    sums, sizes = np.bincount(group_of, weights=values), np.bincount(group_of)
    random = np.random.default_rng(0)
    draws = (random.integers(len(sums), size=len(sums)) for _ in range(_RESAMPLES))
    low, high = np.percentile([sums[draw].sum() / sizes[draw].sum() for draw in draws], [2.5, 97.5])
    return Estimate(float(sums.sum() / sizes.sum()), float(low), float(high))
