"""Searches for the likeliest orders whose steps are whole events, so each gives permutations.

Each returns the best `count` that it finds, the likeliest first. `width` must be at least `count`.
"""

import heapq
import math
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, permutations
from typing import NamedTuple

from thenwhat.errors import InputError
from thenwhat.models.inputs import as_events
from thenwhat.models.temporalbart.scoring import Parts, Question, Search, run_searches
from thenwhat.models.temporalbart.tokenization import Spelling
from thenwhat.protocols import Orderer, Ordering, ScoredOrder
from thenwhat.types import Event

_ORDERS_OF_FIVE = math.factorial(5)
_ROUNDING = 1e-3


class Beam(NamedTuple):
    order: tuple[int, ...]
    log_probability: float


OrderSearch = Callable[[Spelling, int, int], Search[list[Beam]]]


def by_choices(spelt: Spelling, width: int, count: int) -> Search[list[Beam]]:
    """Score only the tokens that choose between events, and only against the other choices."""
    events = len(spelt.segments)
    beams = [Beam((), 0.0)]
    for left in range(events - 1, 0, -1):
        moves = _moves(beams, events)
        gains = yield [_choice(spelt, move.order) for move in moves]
        beams = _best(_with(moves, gains), width)
        # The likeliest way on from a beam has at least an even share, so none below that beats it.
        beams = _best(beams, width, _floor(beams, count) - math.log(math.factorial(left)))
    return _moves(beams, events)[:count]


def _choice(spelt: Spelling, order: tuple[int, ...]) -> Question:
    """About the last event of `order`: its tag, or in the plain model mostly its verb."""
    *before, chosen = order
    # With the next tag, so that no event's tokens are the beginning of another's.
    closed = [(*segment, segment[0]) for segment in spelt.segments]
    alike = [segment for at, segment in enumerate(closed) if at not in before]
    start, scored, rivals = spelt.output(before), [], []
    for at, token in enumerate(closed[chosen]):
        if len(tokens := {segment[at] for segment in alike}) > 1:
            scored.append(len(start) + at)
            rivals.append(sorted(tokens))
            alike = [segment for segment in alike if segment[at] == token]
    return Question(start + closed[chosen], scored, rivals)


def by_tags(spelt: Spelling, width: int, count: int) -> Search[list[Beam]]:
    """Score the tags alone, against the whole vocabulary: the paper's appendix A."""
    beams = [Beam((), 0.0)]
    for _ in spelt.segments:
        moves = _moves(beams, len(spelt.segments))
        gains = yield [_last_event(spelt, move.order, tokens=1) for move in moves]
        beams = _best(_with(moves, gains), width)
    return beams[:count]


def by_text(
    spelt: Spelling, width: int, count: int, floor: float = -math.inf
) -> Search[list[Beam]]:
    """Score every token. It gives up on an order once that is less likely than `floor`."""
    tags_differ = len({segment[0] for segment in spelt.segments}) > 1
    beams = [Beam((), 0.0)]
    for _ in spelt.segments:
        moves = _moves(beams, len(spelt.segments))
        if tags_differ:
            # The tag already names the event, so only the best tags need their text read.
            gains = yield [_last_event(spelt, move.order, tokens=1) for move in moves]
            by_order = {move.order: move for move in moves}
            moves = [by_order[one.order] for one in _best(_with(moves, gains), width, floor)]
        gains = yield [_last_event(spelt, move.order) for move in moves]
        beams = _best(_with(moves, gains), width, floor)
    wholes = [(*spelt.output(beam.order), spelt.last) for beam in beams]
    gains = yield [Question(whole, [len(whole) - 1]) for whole in wholes]
    return _best(_with(beams, gains), count)


def exactly(spelt: Spelling, width: int, count: int) -> Search[list[Beam]]:
    """The best by every token, for up to five events. A first search bounds a wide second one."""
    good = yield from by_text(spelt, width, count)
    best = yield from by_text(spelt, max(width, _ORDERS_OF_FIVE), count, _floor(good, count))
    return _best({beam.order: beam for beam in good + best}.values(), count)


def _floor(beams: Sequence[Beam], count: int) -> float:
    """What an order must reach to be among the best `count`."""
    return beams[count - 1].log_probability - _ROUNDING if len(beams) >= count else -math.inf


def _last_event(spelt: Spelling, order: tuple[int, ...], tokens: int | None = None) -> Question:
    start, added = spelt.output(order[:-1]), spelt.segments[order[-1]][:tokens]
    return Question((*start, *added), range(len(start), len(start) + len(added)))


def _moves(beams: Iterable[Beam], count: int) -> list[Beam]:
    """Each beam with each event that it lacks, not yet scored."""
    return [
        Beam((*order, at), so_far)
        for order, so_far in beams
        for at in range(count)
        if at not in order
    ]


def _with(beams: Sequence[Beam], gains: Sequence[float]) -> list[Beam]:
    return [Beam(order, so_far + gain) for (order, so_far), gain in zip(beams, gains, strict=True)]


def _best(beams: Iterable[Beam], width: int, floor: float = -math.inf) -> list[Beam]:
    # Not `>=`, so that a model whose scores are not numbers still gives a permutation.
    likely = (beam for beam in beams if not beam.log_probability < floor)
    return sorted(likely, key=_likelihood, reverse=True)[:width]


def _likelihood(beam: Beam) -> float:
    return beam.log_probability


# MERGED TemporalBART-indexed as an orderer that is only ever shown two events.
# MERGED
# MERGED A briefly trained model has seen few long chains, and on one it follows the tags' numbers m
# MERGED the events. Asking about each pair both ways round cancels that, and needs no text to be de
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
