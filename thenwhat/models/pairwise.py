"""Order events, and place a new one, from the log-odds that each precedes each other."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from thenwhat.models.inputs import as_events
from thenwhat.protocols import Inserter, Orderer, Ordering, Ranking
from thenwhat.types import Event, OrderingInput

LogOdds = NDArray[np.float64]  # antisymmetric: `[i, j]` is for event i preceding event j
_MIN_GAIN = 1e-9  # above rounding error, so that the search ends


class PairwiseRanker(Orderer, Inserter):
    """A base for the models that give confidences."""

    def log_odds(self, inputs: Sequence[OrderingInput]) -> list[LogOdds]:
        """Judge every pair of each input's events."""
        raise NotImplementedError

    def order_many(self, batch: Sequence[Sequence[str | Event]]) -> list[Ordering]:
        inputs = [OrderingInput(as_events(events, find_verbs=False)) for events in batch]
        return [ranking_of(log_odds).ordering() for log_odds in self.log_odds(inputs)]

    def place_scores(self, batch: Sequence[tuple[Sequence[Event], Event]]) -> list[list[float]]:
        """A place's log-likelihood is that of each given event being on its side of the new one."""
        results = []
        for log_odds in self.log_odds([OrderingInput([*events, new]) for events, new in batch]):
            margins = log_odds[:-1, -1]
            before, after = _log_sigmoid(margins), _log_sigmoid(-margins)
            places = range(len(log_odds))
            results.append([float(before[:i].sum() + after[i:].sum()) for i in places])
        return results


def from_scores(scores: NDArray[np.float64]) -> LogOdds:
    """The log-odds under RankNet, where the event with the highest score is the earliest."""
    return scores[:, None] - scores


def canonical_order(events: Sequence[Event], ignore_case: bool = False) -> list[int]:
    """Sort alphabetically, so that the order in which events are given changes no answer."""
    keys = [(event.text.lower() if ignore_case else "", event.text) for event in events]
    return sorted(range(len(events)), key=keys.__getitem__)


def ranking_of(log_odds: LogOdds) -> Ranking:
    """The best order, with the probability that each of its events precedes the next."""
    order = locally_best_order(log_odds)
    return Ranking.of(order)._replace(confidences=_confidences(log_odds, order))


def constrained_ordering(
    ordering: Ordering, log_odds: LogOdds, precedence: NDArray[np.bool_]
) -> Ordering:
    """Improve an order that keeps every pair of `precedence`, taking those pairs as certain."""
    signs = precedence.astype(float) - precedence.T
    # A move passes fewer events than this, so none that breaks such a pair can gain.
    order = _local_search(ordering.order, np.tanh(log_odds / 2) + signs * 2 * len(signs))
    confidences = _confidences(np.where(precedence, np.inf, log_odds), order)
    return replace(ordering, order=order, confidences=confidences)


def locally_best_order(log_odds: LogOdds) -> list[int]:
    """An order in which moving no one event raises the expected number of pairs that are right.

    The exact optimum is NP-hard. This local search starts from the events' summed log-odds.
    """
    start = np.argsort(-log_odds.sum(axis=1), kind="stable").tolist()
    return _local_search(start, np.tanh(log_odds / 2))


def _local_search(start: Sequence[int], leads: NDArray[np.float64]) -> list[int]:
    """`leads[i, j]` is the gain of i preceding j, such as P(i before j) - P(j before i)."""
    order = list(start)
    while len(order) > 1:
        # `gains[i, j]` is for moving the i-th event to just before the j-th, or to the end.
        passed = np.pad(leads[np.ix_(order, order)].cumsum(axis=1), ((0, 0), (1, 0)))
        gains = passed.diagonal()[:, None] - passed
        source, target = divmod(int(gains.argmax()), len(order) + 1)
        if not gains[source, target] > _MIN_GAIN:
            break
        order.insert(target - (target > source), order.pop(source))
    return order


def _confidences(log_odds: LogOdds, order: Sequence[int]) -> list[float]:
    margins = np.array([log_odds[pair] for pair in pairwise(order)])
    return list(np.exp(_log_sigmoid(margins)).round(4).tolist())


def _log_sigmoid(margins: LogOdds) -> LogOdds:
    return -np.logaddexp(0, -margins)
