"""Choose the best of several sampled events, since a single sample is often beside the point."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from thenwhat.metrics import rouge_l
from thenwhat.models.inputs import as_event
from thenwhat.protocols import Gap, Infiller, Inserter, Sampling

DRAWS_PER_ROUND = 8
_KEPT_PER_ROUND = 3
_SPARE_ROUNDS = 2  # in case some give too few that are new
_LIKELIHOOD_WEIGHT = 0.1  # by placement alone, an odd event wins if it can only go there
_MIN_ROUGE_OF_A_COPY = 0.8


class Candidate(NamedTuple):
    text: str
    placement: float  # the log-probability of the place asked for, among all places
    likelihood: float  # of the whole output, with the new event in that place

    @property
    def score(self) -> float:
        return self.placement + _LIKELIHOOD_WEIGHT * self.likelihood


def words_in(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def is_novel(text: str, others: Sequence[str]) -> bool:
    """Whether a text has a word, and is no copy or near copy of another."""
    words = words_in(text)
    return bool(words) and all(
        rouge_l(words, words_in(other)) < _MIN_ROUGE_OF_A_COPY for other in others
    )


def best_infills(
    infiller: Infiller, inserter: Inserter, gaps: Sequence[Gap], sampling: Sampling
) -> list[list[str]]:
    """The best events for each gap. Rounds are ranked apart, so asking for more keeps the first."""
    kept: list[list[str]] = [[] for _ in gaps]
    for number in range(math.ceil(sampling.samples / _KEPT_PER_ROUND) + _SPARE_ROUNDS):
        unfilled = [i for i, texts in enumerate(kept) if len(texts) < sampling.samples]
        draws = Sampling(DRAWS_PER_ROUND, sampling.seed + (number << 32), sampling.top_p)
        for i, texts in zip(
            unfilled, infiller.fill([gaps[i] for i in unfilled], draws), strict=True
        ):
            novel = candidates(inserter, gaps[i], texts, kept[i])
            ranked = sorted(novel, key=lambda candidate: -candidate.score)
            kept[i] += (candidate.text for candidate in ranked[:_KEPT_PER_ROUND])
    return [texts[: sampling.samples] for texts in kept]


def candidates(
    inserter: Inserter, gap: Gap, texts: Sequence[str], taken: Sequence[str] = ()
) -> list[Candidate]:
    """Score the texts that repeat neither the input, nor those `taken`, nor each other."""
    known = [*(event.text for event in gap.events), *taken]
    novel: list[str] = []
    for text in texts:
        if is_novel(text, [*known, *novel]):
            novel.append(text)
    scores = inserter.place_scores([(gap.events, as_event(text, "A sample")) for text in novel])
    return [
        Candidate(text, float(places[gap.place] - np.logaddexp.reduce(places)), places[gap.place])
        for text, places in zip(novel, scores, strict=True)
    ]
