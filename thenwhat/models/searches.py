"""Searches for the likeliest order whose steps are whole events, so each gives a permutation."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from thenwhat.models.event_tokens import Spelling
from thenwhat.models.questions import Question, Search

_ORDERS_OF_FIVE = math.factorial(5)
_ROUNDING = 1e-3


class Beam(NamedTuple):
    order: tuple[int, ...]
    log_probability: float


def by_choices(spelt: Spelling, width: int) -> Search[Beam]:
    """Score only the tokens that choose between events, and only against the other choices."""
    count = len(spelt.segments)
    beams = [Beam((), 0.0)]
    for left in range(count - 1, 0, -1):
        moves = _moves(beams, count)
        gains = yield [_choice(spelt, move.order) for move in moves]
        beams = _best(_with(moves, gains), width)
        # The likeliest way on from the best beam has at least an even share, so none below it wins.
        floor = beams[0].log_probability - math.log(math.factorial(left))
        beams = _best(beams, width, floor - _ROUNDING)
    return _moves(beams, count)[0]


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


def by_text(spelt: Spelling, width: int, floor: float = -math.inf) -> Search[Beam]:
    """Score every token. If no order is likelier than `floor`, the result is incomplete."""
    count = len(spelt.segments)
    tags_differ = len({segment[0] for segment in spelt.segments}) > 1
    beams = [Beam((), 0.0)]
    for _ in range(count):
        moves = _moves(beams, count)
        if tags_differ:
            # The tag already names the event, so only the best tags need their text read.
            gains = yield [_last_event(spelt, move.order, tokens=1) for move in moves]
            by_order = {move.order: move for move in moves}
            moves = [by_order[one.order] for one in _best(_with(moves, gains), width, floor)]
        gains = yield [_last_event(spelt, move.order) for move in moves]
        beams = _best(_with(moves, gains), width, floor)
    wholes = [(*spelt.output(beam.order), spelt.last) for beam in beams]
    gains = yield [Question(whole, [len(whole) - 1]) for whole in wholes]
    return max(_with(beams, gains), key=_likelihood, default=Beam((), -math.inf))


def exactly(spelt: Spelling, width: int) -> Search[Beam]:
    """The best by every token, for up to five events. A first search bounds a wide second one."""
    good = yield from by_text(spelt, width)
    best = yield from by_text(spelt, _ORDERS_OF_FIVE, good.log_probability - _ROUNDING)
    return max(good, best, key=_likelihood)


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
