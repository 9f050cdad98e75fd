"""TemporalBART-indexed as an orderer that is only ever shown two events.

A briefly trained model has seen few long chains, and on one it follows the tags' numbers more than
the events. Asking about each pair both ways round cancels that, and needs no text to be decoded.
"""

import heapq
import math
from collections.abc import Sequence
from itertools import accumulate, permutations

from thenwhat.errors import InputError
from thenwhat.event import Event
from thenwhat.models.protocols import Orderer, Ordering, ScoredOrder
from thenwhat.models.questions import Question, Search, run_searches
from thenwhat.models.temporalbart import Parts
from thenwhat.models.typed_events import as_events

_MOST_EVENTS = 30  # the work grows with the square
_LEAST_STRENGTH = 1e-300


class ByPairs(Orderer):
    def __init__(self, parts: Parts) -> None:
        self._bart, self._tokens = parts

    def order_many(self, batch: Sequence[Sequence[str | Event]]) -> list[Ordering]:
        return [Ordering(best.order) for [best] in self.best_orders([*map(as_events, batch)], 1)]

    def best_orders(self, batch: Sequence[Sequence[Event]], count: int) -> list[list[ScoredOrder]]:
        given = [[event.text for event in events] for events in batch]
        if (most := max(map(len, given), default=0)) > _MOST_EVENTS:
            raise InputError(f"This model orders at most {_MOST_EVENTS} events, and got {most}.")
        # A benchmark shows the same pair in many examples.
        pairs = sorted({pair for texts in given for pair in permutations(set(texts), 2)})
        searches = [(self._source(pair), self._first_leads()) for pair in pairs]
        log_odds = dict(zip(pairs, run_searches(self._bart, searches), strict=True))
        return [likeliest(_expected_leads(texts, log_odds), count) for texts in given]

    def _source(self, pair: tuple[str, str]) -> list[int]:
        source = self._tokens.source([Event("", text) for text in pair])
        if len(source) > (room := self._tokens.room):
            raise InputError(
                f"Two of these events take {len(source)} tokens, and this model reads {room}."
            )
        return source

    def _first_leads(self) -> Search[float]:
        """The log-odds that the output opens with the first event's tag, and not the second's."""
        opening, tags = self._tokens.opening, [self._tokens.tag(0), self._tokens.tag(1)]
        first, second = yield [Question((*opening, tag), [len(opening)], [tags]) for tag in tags]
        return first - second


def _expected_leads(texts: list[str], log_odds: dict[tuple[str, str], float]) -> list[float]:
    """How many of the others each event is expected to come before."""
    leads = dict.fromkeys(texts, 0.0)
    for first, second in permutations(sorted(leads), 2):
        mean = (log_odds[first, second] - log_odds[second, first]) / 2
        leads[first] += (1 + math.tanh(mean / 2)) / 2  # the sigmoid, which cannot overflow
    return [max(_LEAST_STRENGTH, leads[text]) for text in texts]


def likeliest(strengths: Sequence[float], count: int) -> list[ScoredOrder]:
    """The best orders, if each next event is drawn in proportion to its strength.

    The very best is the sort, and any other is one swap of neighbours away from a better one.
    """

    def cost(order: tuple[int, ...]) -> float:
        backwards = [strengths[at] for at in reversed(order)]
        return sum(map(math.log, accumulate(backwards))) - sum(map(math.log, backwards))

    best = tuple(sorted(range(len(strengths)), key=lambda at: -strengths[at]))
    waiting, seen = [(cost(best), best)], {best}
    found: list[ScoredOrder] = []
    while waiting and len(found) < count:
        own_cost, order = heapq.heappop(waiting)
        found.append(ScoredOrder([*order], 0.0 - own_cost))
        for at in range(len(order) - 1):
            if (swapped := (*order[:at], order[at + 1], order[at], *order[at + 2 :])) not in seen:
                seen.add(swapped)
                heapq.heappush(waiting, (cost(swapped), swapped))
    return found
