"""Beam searches whose steps are whole events, so that every result is a permutation.

Each returns the best `count` orders that it finds, the best first. `width` is at least `count`.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple

from thenwhat.models.temporalbart.scoring import LoadedBart, ScoreRequest, Search, run_searches
from thenwhat.models.temporalbart.tokenization import Encoding
from thenwhat.protocols import ScoredOrder
from thenwhat.types import Event

_ORDERS_OF_FIVE = math.factorial(5)
_TOLERANCE = 1e-3  # for rounding, which differs between batches


class Beam(NamedTuple):
    order: tuple[int, ...]
    log_probability: float


OrderSearch = Callable[[Encoding, int, int], Search[list[Beam]]]


def search_orders(
    model: LoadedBart, batch: Sequence[Sequence[Event]], search: OrderSearch, width: int, count: int
) -> list[list[ScoredOrder]]:
    """Run one kind of search on each list of events."""
    encodings = [model.tokenizer.encode(events) for events in batch if len(events) > 1]
    searches = [(encoding.source, search(encoding, width, count)) for encoding in encodings]
    results = iter(run_searches(model.bart, searches))
    return [
        [ScoredOrder(list(order), score) for order, score in next(results)]
        if len(events) > 1
        else [ScoredOrder(list(range(len(events))), 0.0)]
        for events in batch
    ]


def by_choices(
    encoding: Encoding, width: int, count: int, max_odds: float = math.inf
) -> Search[list[Beam]]:
    """Score only the tokens that choose between events, and only against the other choices.

    A beam is pruned once the best `count` are all over `max_odds` times as likely.
    """
    num_events = len(encoding.segments)
    beams = [Beam((), 0.0)]
    for remaining in range(num_events - 1, 0, -1):
        candidates = _expand(beams, num_events)
        log_probs = yield [_choice_request(encoding, beam.order) for beam in candidates]
        beams = _top(_add(candidates, log_probs), width)
        # A beam's best completion has at least an even share of it, which bounds the final scores.
        odds = min(math.factorial(remaining), max_odds)
        beams = _top(beams, width, _cutoff(beams, count) - math.log(odds))
    return _expand(beams, num_events)[:count]


def by_tags(encoding: Encoding, width: int, count: int) -> Search[list[Beam]]:
    """Score the tags alone, against the whole vocabulary: the paper's appendix A."""
    beams = [Beam((), 0.0)]
    for _ in encoding.segments:
        candidates = _expand(beams, len(encoding.segments))
        log_probs = yield [_event_request(encoding, beam.order, tokens=1) for beam in candidates]
        beams = _top(_add(candidates, log_probs), width)
    return beams[:count]


def by_text(
    encoding: Encoding, width: int, count: int, cutoff: float = -math.inf
) -> Search[list[Beam]]:
    """Score every token, and prune an order once it is less likely than `cutoff`."""
    tags_differ = len({segment[0] for segment in encoding.segments}) > 1
    beams = [Beam((), 0.0)]
    for _ in encoding.segments:
        candidates = _expand(beams, len(encoding.segments))
        if tags_differ:
            # The tag already names the event, so only the best tags need their text scored.
            log_probs = yield [_event_request(encoding, beam.order, 1) for beam in candidates]
            by_order = {beam.order: beam for beam in candidates}
            best = _top(_add(candidates, log_probs), width, cutoff)
            candidates = [by_order[beam.order] for beam in best]
        log_probs = yield [_event_request(encoding, beam.order) for beam in candidates]
        beams = _top(_add(candidates, log_probs), width, cutoff)
    outputs = [(*encoding.output(beam.order), encoding.eos_id) for beam in beams]
    log_probs = yield [ScoreRequest(output, [len(output) - 1]) for output in outputs]
    return _top(_add(beams, log_probs), count)


def exactly(encoding: Encoding, width: int, count: int) -> Search[list[Beam]]:
    """Score every token, exactly for up to five events. A first search bounds a wide second one."""
    good = yield from by_text(encoding, width, count)
    best = yield from by_text(encoding, max(width, _ORDERS_OF_FIVE), count, _cutoff(good, count))
    return _top({beam.order: beam for beam in good + best}.values(), count)


def _choice_request(encoding: Encoding, order: tuple[int, ...]) -> ScoreRequest:
    """Ask about the tokens that identify the last event: its tag, or else mostly its verb."""
    *before, chosen = order
    # With the next tag, so that no event's tokens are a prefix of another's.
    closed = [(*segment, segment[0]) for segment in encoding.segments]
    matching = [segment for i, segment in enumerate(closed) if i not in before]
    prefix, positions, candidate_ids = encoding.output(before), [], []
    for offset, token in enumerate(closed[chosen]):
        if len(tokens := {segment[offset] for segment in matching}) > 1:
            positions.append(len(prefix) + offset)
            candidate_ids.append(sorted(tokens))
            matching = [segment for segment in matching if segment[offset] == token]
    return ScoreRequest(prefix + closed[chosen], positions, candidate_ids)


def _event_request(
    encoding: Encoding, order: tuple[int, ...], tokens: int | None = None
) -> ScoreRequest:
    """Ask about the last event, or only its first `tokens`."""
    prefix, segment = encoding.output(order[:-1]), encoding.segments[order[-1]][:tokens]
    return ScoreRequest((*prefix, *segment), range(len(prefix), len(prefix) + len(segment)))


def _expand(beams: Iterable[Beam], num_events: int) -> list[Beam]:
    """Each beam with each event that it lacks, not yet scored."""
    return [
        Beam((*order, i), log_probability)
        for order, log_probability in beams
        for i in range(num_events)
        if i not in order
    ]


def _add(beams: Sequence[Beam], log_probs: Sequence[float]) -> list[Beam]:
    return [
        Beam(beam.order, beam.log_probability + log_prob)
        for beam, log_prob in zip(beams, log_probs, strict=True)
    ]


def _top(beams: Iterable[Beam], width: int, cutoff: float = -math.inf) -> list[Beam]:
    # Not `>=`, so that a model whose scores are not numbers still gives a permutation.
    kept = (beam for beam in beams if not beam.log_probability < cutoff)
    return sorted(kept, key=attrgetter("log_probability"), reverse=True)[:width]


def _cutoff(beams: Sequence[Beam], count: int) -> float:
    """The score that an order must reach to be among the best `count`."""
    return beams[count - 1].log_probability - _TOLERANCE if len(beams) >= count else -math.inf
