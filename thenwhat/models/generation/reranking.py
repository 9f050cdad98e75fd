"""Infilling for users: single samples are often beside the point, so draw several and rank them."""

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
_COPY_FROM = 0.8  # ROUGE-L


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
    """Whether it has a word, and is no copy or near copy of another."""
    words = words_in(text)
    return bool(words) and all(rouge_l(words, words_in(other)) < _COPY_FROM for other in others)


def best_infills(
    infiller: Infiller, inserter: Inserter, gaps: Sequence[Gap], sampling: Sampling
) -> list[list[str]]:
    """Each round of draws is ranked alone, so that asking for more keeps the first."""
    kept: list[list[str]] = [[] for _ in gaps]
    for number in range(math.ceil(sampling.samples / _KEPT_PER_ROUND) + _SPARE_ROUNDS):
        short = [i for i, texts in enumerate(kept) if len(texts) < sampling.samples]
        draws = Sampling(DRAWS_PER_ROUND, sampling.seed + (number << 32), sampling.top_p)
        for i, texts in zip(short, infiller.fill([gaps[i] for i in short], draws), strict=True):
            found = candidates(inserter, gaps[i], texts, kept[i])
            ranked = sorted(found, key=lambda candidate: -candidate.score)
            kept[i] += (candidate.text for candidate in ranked[:_KEPT_PER_ROUND])
    return [texts[: sampling.samples] for texts in kept]


def candidates(
    inserter: Inserter, gap: Gap, texts: Sequence[str], taken: Sequence[str] = ()
) -> list[Candidate]:
    """The texts that repeat neither the input, nor those `taken`, nor each other."""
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
