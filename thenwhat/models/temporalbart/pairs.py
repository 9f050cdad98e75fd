"""The `pairs` decoding, which only ever shows TemporalBART-indexed two events.

A briefly trained model has seen few long chains, and on one it follows the tags' numbers more than
the events. Asking about each pair both ways round cancels that, and decodes no text.
"""

import heapq
import math
from collections.abc import Sequence
from itertools import accumulate, permutations

from thenwhat.models.temporalbart.scoring import LoadedBart, ScoreRequest, Search, run_searches
from thenwhat.models.temporalbart.tokenization import TemporalBartTokenizer
from thenwhat.nn.tokenizers import check_event_count, check_length
from thenwhat.protocols import ScoredOrder
from thenwhat.types import Event

_MIN_STRENGTH = 1e-300


def order_by_pairs(
    model: LoadedBart, batch: Sequence[Sequence[Event]], count: int
) -> list[list[ScoredOrder]]:
    """The best `count` orders of each list. The work grows with the square of its length."""
    all_texts = [[event.text for event in events] for events in batch]
    check_event_count(max(map(len, all_texts), default=0))
    # A benchmark shows the same pair in many examples.
    pairs = sorted({pair for texts in all_texts for pair in permutations(set(texts), 2)})
    searches = [(_source(model.tokenizer, pair), _log_odds(model.tokenizer)) for pair in pairs]
    log_odds = dict(zip(pairs, run_searches(model.bart, searches), strict=True))
    return [plackett_luce_top(_expected_wins(texts, log_odds), count) for texts in all_texts]


def plackett_luce_top(strengths: Sequence[float], count: int) -> list[ScoredOrder]:
    """The likeliest orders, if each next event is drawn in proportion to its strength.

    The best is the sort, and any other is one swap of neighbours away from a better one.
    """

    def cost(order: tuple[int, ...]) -> float:
        backwards = [strengths[i] for i in reversed(order)]
        return sum(map(math.log, accumulate(backwards))) - sum(map(math.log, backwards))

    best = tuple(sorted(range(len(strengths)), key=lambda i: -strengths[i]))
    frontier, seen = [(cost(best), best)], {best}
    top: list[ScoredOrder] = []
    while frontier and len(top) < count:
        order_cost, order = heapq.heappop(frontier)
        top.append(ScoredOrder(list(order), 0.0 - order_cost))
        for i in range(len(order) - 1):
            if (swapped := (*order[:i], order[i + 1], order[i], *order[i + 2 :])) not in seen:
                seen.add(swapped)
                heapq.heappush(frontier, (cost(swapped), swapped))
    return top


def _source(tokenizer: TemporalBartTokenizer, pair: tuple[str, str]) -> list[int]:
    source = tokenizer.source([Event("", text) for text in pair])
    check_length(len(source), tokenizer.max_length, "Two of these events")
    return source


def _log_odds(tokenizer: TemporalBartTokenizer) -> Search[float]:
    """The log-odds that the output opens with the first event's tag, and not the second's."""
    prefix, tags = tokenizer.prefix, [tokenizer.tag(0), tokenizer.tag(1)]
    first, second = yield [ScoreRequest((*prefix, tag), [len(prefix)], [tags]) for tag in tags]
    return first - second


def _expected_wins(texts: list[str], log_odds: dict[tuple[str, str], float]) -> list[float]:
    """How many of the others each event is expected to come before."""
    wins = dict.fromkeys(texts, 0.0)
    for first, second in permutations(sorted(wins), 2):
        mean = (log_odds[first, second] - log_odds[second, first]) / 2
        wins[first] += (1 + math.tanh(mean / 2)) / 2  # the sigmoid, which cannot overflow
    return [max(_MIN_STRENGTH, wins[text]) for text in texts]
