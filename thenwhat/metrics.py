"""Pairwise accuracy, ROUGE-L, macro-F1, and bootstrap confidence intervals."""

import math
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_RESAMPLES = 2000
_MIN_GROUPS = 10  # to trust a bootstrap: one group gives an interval of no width
_Z = 1.96


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def pairwise_accuracy(gold: Sequence[int], predicted: Sequence[int]) -> float:
    """The share of gold pairs that are in order. An omitted event's pairs are wrong."""
    rank = {event: i for i, event in enumerate(predicted)}
    pairs = list(combinations(gold, 2))
    return sum(a in rank and b in rank and rank[a] < rank[b] for a, b in pairs) / len(pairs)


def rouge_l(first: Sequence[str], second: Sequence[str]) -> float:
    """The F1 of the longest common subsequence of words."""
    longest = [0] * (len(second) + 1)
    for word in first:
        above = longest.copy()
        for i, other in enumerate(second):
            longest[i + 1] = above[i] + 1 if word == other else max(above[i + 1], longest[i])
    return 2 * longest[-1] / max(len(first) + len(second), 1)


def macro_f1(confusion: NDArray[np.float64]) -> float:
    """Macro-F1 of two classes, from how often each got the first, the second or no prediction."""
    table = confusion.reshape(2, 3)
    gold_and_predicted = table.sum(axis=1) + table.sum(axis=0)[:2]
    return float(np.mean(2 * table.diagonal() / np.maximum(gold_and_predicted, 1)))


def bootstrap(
    counts: Sequence[Sequence[float]],
    groups: Sequence[str],
    statistic: Callable[[NDArray[np.float64]], float],
    bounds: tuple[float, float] = (0, 1),
) -> Estimate:
    """A statistic of the rows' totals, with a 95% interval from resampling whole groups of rows.

    With few groups the interval is at least Wilson's, between the statistic's `bounds`.
    """
    _, group_of = np.unique(groups, return_inverse=True)
    totals = np.stack([np.bincount(group_of, column) for column in np.transpose(counts)], axis=1)
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(totals), size=len(totals)) for _ in range(_RESAMPLES))
    low, high = np.percentile([statistic(totals[draw].sum(axis=0)) for draw in draws], [2.5, 97.5])
    value = float(statistic(totals.sum(axis=0)))
    if len(totals) < _MIN_GROUPS:
        minimum, span = bounds[0], bounds[1] - bounds[0]
        lower, upper = _wilson((value - minimum) / span, len(totals))
        low, high = min(low, minimum + span * lower), max(high, minimum + span * upper)
    return Estimate(value, float(low), float(high))


def _wilson(proportion: float, count: int) -> tuple[float, float]:
    centre = (proportion * count + _Z**2 / 2) / (count + _Z**2)
    margin = (
        _Z * math.sqrt(max(0, count * proportion * (1 - proportion)) + _Z**2 / 4) / (count + _Z**2)
    )
    return max(0, centre - margin), min(1, centre + margin)


def bootstrap_mean(
    values: Sequence[float], groups: Sequence[str], bounds: tuple[float, float] = (0, 1)
) -> Estimate:
    counts = [(value, 1) for value in values]
    return bootstrap(counts, groups, lambda sums: sums[0] / sums[1], bounds)
