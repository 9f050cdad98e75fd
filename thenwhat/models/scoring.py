"""How likely TemporalBART finds given orders, and the places of an event that it was not shown."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from thenwhat.errors import InputError
from thenwhat.event import Event
from thenwhat.models.event_tokens import Spelling
from thenwhat.models.questions import Question, Search, run_searches
from thenwhat.models.temporalbart import Parts


class Score(NamedTuple):
    log_probability: float
    tokens: int  # that were scored. The paper ranks candidates by the mean


def score_orders(
    parts: Parts, events: Sequence[Event], orders: Iterable[Sequence[int]], tags_only: bool = False
) -> list[Score]:
    """By every token, or by the tags alone: equations 3 and 2 of the paper's appendix A."""
    if tags_only and not parts.tokens.indexed:
        raise InputError("Only the indexed model has tags that say which event is which.")
    spelt = parts.tokens.spell(events)
    return run_searches(parts.bart, [(spelt.source, _scores(spelt, orders, tags_only))])[0]


def score_insertions(
    parts: Parts, batch: Sequence[tuple[Sequence[Event], Event]]
) -> list[list[Score]]:
    """For each place before, between and after some events, which are given in their order."""
    searches = []
    for events, unseen in batch:
        count, spelt = len(events), parts.tokens.spell(events, [unseen])
        orders = [[*range(place), count, *range(place, count)] for place in range(count + 1)]
        searches.append((spelt.source, _scores(spelt, orders, tags_only=False)))
    return run_searches(parts.bart, searches)


def _scores(
    spelt: Spelling, orders: Iterable[Sequence[int]], tags_only: bool
) -> Search[list[Score]]:
    def question(order: Sequence[int]) -> Question:
        output, first = (*spelt.output(order), spelt.last), len(spelt.opening)
        starts = accumulate((len(spelt.segments[at]) for at in order), initial=first)
        return Question(output, [*starts][:-1] if tags_only else range(first, len(output)))

    questions = [*map(question, orders)]
    answers = yield questions
    return [Score(total, len(q.scored)) for q, total in zip(questions, answers, strict=True)]
