"""All that TemporalBART can do, with one way of ordering."""

from collections.abc import Sequence
from dataclasses import replace

from thenwhat.errors import InputError
from thenwhat.event import Event
from thenwhat.models import infilling, searches
from thenwhat.models.by_pairs import ByPairs
from thenwhat.models.protocols import Gap, Orderer, Ordering, Ranker, Sampling, ScoredOrder
from thenwhat.models.scoring import score_insertions, score_orders
from thenwhat.models.temporalbart import Parts, TemporalBart

_SEARCHES: dict[str, searches.OrderSearch] = {
    "choices": searches.by_choices,
    "tags": searches.by_tags,
    "exact": searches.exactly,
}


class Decoded(Orderer):
    def __init__(self, parts: Parts, decoding: str, beams: int) -> None:
        self._parts, self._orderer = parts, _orderer(parts, decoding, beams)

    def order_many(self, batch: Sequence[Sequence[str | Event]]) -> list[Ordering]:
        return self._orderer.order_many(batch)

    def best_orders(self, batch: Sequence[Sequence[Event]], count: int) -> list[list[ScoredOrder]]:
        if not isinstance(self._orderer, Ranker):
            raise InputError("The decoding generate gives one order only: choose another.")
        found = self._orderer.best_orders(batch, count)
        return [*map(self._with_tags, batch, found)] if self._parts.tokens.indexed else found

    def _with_tags(self, events: Sequence[Event], best: list[ScoredOrder]) -> list[ScoredOrder]:
        scores = score_orders(self._parts, events, [one.order for one in best], tags_only=True)
        return [replace(one, tags_score=tags) for one, (tags, _) in zip(best, scores, strict=True)]

    def place_scores(self, batch: Sequence[tuple[Sequence[Event], Event]]) -> list[list[float]]:
        # Every place has as many tokens, so the totals rank them as the paper's means do.
        return [[total for total, _ in places] for places in score_insertions(self._parts, batch)]

    def fill(self, gaps: Sequence[Gap], sampling: Sampling) -> list[list[str]]:
        return infilling.fill(self._parts, gaps, sampling)


def _orderer(parts: Parts, decoding: str, beams: int) -> Orderer:
    if decoding == "generate":
        from thenwhat.models.generation import Generating

        return Generating(parts, beams)
    if decoding == "pairs" and parts.tokens.indexed:
        return ByPairs(parts)
    if decoding == "tags" and not parts.tokens.indexed:
        raise InputError("The decoding tags needs an indexed model, whose tags tell events apart.")
    return TemporalBart(parts, _SEARCHES.get(decoding, searches.by_text), beams)
