"""Searches for the likeliest orders whose steps are whole events, so each gives permutations.

Each returns the best `count` that it finds, the likeliest first. `width` must be at least `count`.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from thenwhat.models.event_tokens import Spelling
from thenwhat.models.questions import Question, Search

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
