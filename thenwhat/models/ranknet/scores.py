"""Answer from one score an event, where a difference of two is the log-odds of their order."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from thenwhat.protocols import Inserter, Ranking
from thenwhat.types import Event, OrderingInput

Scores = NDArray[np.float64]


class ScoreBasedRanker(Inserter):
    def event_scores(self, inputs: Sequence[OrderingInput]) -> list[Scores]:
        """Score each input's events, in the order given. The highest is the earliest."""
        raise NotImplementedError

    def place_scores(self, batch: Sequence[tuple[Sequence[Event], Event]]) -> list[list[float]]:
        """A place's log-likelihood is that of each given event being on its side of the new one."""
        results = []
        for scores in self.event_scores([OrderingInput([*events, new]) for events, new in batch]):
            margins = scores[:-1] - scores[-1]
            before, after = _log_sigmoid(margins), _log_sigmoid(-margins)
            results.append([float(before[:i].sum() + after[i:].sum()) for i in range(len(scores))])
        return results


def canonical_order(events: Sequence[Event], ignore_case: bool = False) -> list[int]:
    """Sort alphabetically, so that the order in which events are given changes no answer."""
    keys = [(event.text.lower() if ignore_case else "", event.text) for event in events]
    return sorted(range(len(events)), key=keys.__getitem__)


def ranking_of(scores: Scores) -> Ranking:
    order = np.argsort(-scores, kind="stable").tolist()
    margins = np.array([scores[first] - scores[second] for first, second in pairwise(order)])
    return Ranking.of(order)._replace(confidences=np.exp(_log_sigmoid(margins)).round(4).tolist())


def _log_sigmoid(margins: Scores) -> Scores:
    return -np.logaddexp(0, -margins)
