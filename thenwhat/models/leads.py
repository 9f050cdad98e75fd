"""Answers from one score for each event, whose lead over another is the log-odds of being first."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from thenwhat.event import Event
from thenwhat.models.protocols import Inserter, Ranking
from thenwhat.scene import Scene

Scores = NDArray[np.float64]


def reading_order(events: Sequence[Event], ignores_case: bool = False) -> list[int]:
    """Alphabetical, so that the order in which events are given changes no answer."""
    keys = [(one.text.lower() if ignores_case else "", one.text) for one in events]
    return sorted(range(len(events)), key=keys.__getitem__)


def ranking_of(scores: Scores) -> Ranking:
    order = np.argsort(-scores, kind="stable").tolist()
    leads = np.array([scores[first] - scores[second] for first, second in pairwise(order)])
    return Ranking.of(order)._replace(confidences=np.exp(_log_chance(leads)).round(4).tolist())


def _log_chance(leads: Scores) -> Scores:
    return -np.logaddexp(0, -leads)


class ByLeads(Inserter):
    def scores_of(self, scenes: Sequence[Scene]) -> list[Scores]:
        """Of each event, in the order given."""
        raise NotImplementedError

    def place_scores(self, batch: Sequence[tuple[Sequence[Event], Event]]) -> list[list[float]]:
        """A place puts each given event on one side of the new one."""
        found = []
        for scores in self.scores_of([Scene([*events, new]) for events, new in batch]):
            leads = scores[:-1] - scores[-1]
            before, after = _log_chance(leads), _log_chance(-leads)
            found.append([before[:at].sum() + after[at:].sum() for at in range(len(scores))])
        return [[*map(float, places)] for places in found]
