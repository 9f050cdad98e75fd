"""Ask BART how likely outputs are, for many searches at once.

A search is a generator: it yields questions about one input, is sent their answers, and at last
returns its result. So it is written for one input alone, and still runs in a batch.
"""

from collections import deque
from collections.abc import Generator, Iterable, Sequence
from itertools import accumulate
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor
from transformers import BartForConditionalGeneration

from thenwhat.errors import InputError
from thenwhat.models.generation.prefix_tree import PrefixTree, grow, plant
from thenwhat.models.temporalbart.tokenization import EventTokens, Spelling
from thenwhat.nn.batching import by_length
from thenwhat.types import Event

_Result = TypeVar("_Result")
_SOURCE_TOKENS_PER_BATCH = 1024
_NEW_TOKENS_PER_TREE = 512  # in one pass: attention grows with the square of this
_ROWS_PER_PROJECTION = 128


class Parts(NamedTuple):
    bart: BartForConditionalGeneration
    tokens: EventTokens


class Question(NamedTuple):
    """Its answer is the summed log-probability of the tokens of `output` at the places `scored`.

    With `rivals`, each of those competes only with its own rivals, itself among them, and not with
    the whole vocabulary. That spares the largest matrix.
    """

    output: tuple[int, ...]
    scored: Sequence[int]
    rivals: Sequence[Sequence[int]] | None = None


Search = Generator[list[Question], list[float], _Result]


class _Token(NamedTuple):
    row: int  # of the state that predicts it
    token: int
    rivals: Sequence[int] | None


class _Inquiry(Generic[_Result]):
    result: _Result

    def __init__(self, search: Search[_Result]) -> None:
        self._search = search
        self.answers: Any = None
        self.waiting: deque[tuple[int, Question]] = deque()

    def goes_on(self) -> bool:
        while not self.waiting:
            try:
                questions = self._search.send(self.answers)
            except StopIteration as end:
                self.result = end.value
                return False
            self.answers = [0.0] * len(questions)
            # Sorted, those that share a prefix fall in the same pass or in the next.
            numbered = sorted(enumerate(questions), key=lambda one: one[1].output)
            self.waiting.extend(one for one in numbered if one[1].scored)
        return True


@torch.inference_mode()
def run_searches(bart: Any, searches: Sequence[tuple[list[int], Search[_Result]]]) -> list[_Result]:
    """Each search comes with its input. One that asks nothing costs nothing."""
    inquiries = [(source, _Inquiry(search)) for source, search in searches]
    asking = [one for one in inquiries if one[1].goes_on()]
    for batch in by_length(asking, lambda one: len(one[0]), _SOURCE_TOKENS_PER_BATCH):
        sources, own = zip(*batch, strict=True)
        active = dict(zip(own, plant(bart, sources), strict=True))
        while active:
            _answer_some(bart, active)
            active = {inquiry: tree for inquiry, tree in active.items() if inquiry.goes_on()}
    return [inquiry.result for _, inquiry in inquiries]


def _answer_some(bart: Any, active: dict[_Inquiry[_Result], PrefixTree]) -> None:
    tokens, owners, first_row = [], [], 0
    for inquiry, tree in active.items():
        while inquiry.waiting and len(tree.new_tokens) < _NEW_TOKENS_PER_TREE:
            number, (output, scored, rivals) = inquiry.waiting.popleft()
            rows = tree.add(output[: scored[-1]])
            for nth, at in enumerate(scored):
                own_rivals = rivals[nth] if rivals else None
                tokens.append(_Token(first_row + rows[at - 1], output[at], own_rivals))
                owners.append((inquiry.answers, number))
        first_row += len(tree)
    grow(bart, [*active.values()])
    states = torch.cat([tree.states for tree in active.values()])
    for is_open, score in ((True, _in_vocabulary), (False, _among_rivals)):
        if chosen := [at for at, one in enumerate(tokens) if (one.rivals is None) == is_open]:
            # Rounded logits would tie close candidates, so these stay in fp32 under autocast.
            with torch.autocast(states.device.type, enabled=False):
                scores = score(bart, states.float(), [tokens[at] for at in chosen]).tolist()
            for at, log_probability in zip(chosen, scores, strict=True):
                answers, number = owners[at]
                answers[number] += log_probability


def _in_vocabulary(bart: Any, states: Tensor, tokens: Sequence[_Token]) -> Tensor:
    rows, ids = torch.tensor([one[:2] for one in tokens], device=states.device).T
    distinct, row_of = rows.unique(return_inverse=True)
    weight, bias = bart.lm_head.weight, bart.final_logits_bias[0]
    totals = [
        torch.addmm(bias, states[some], weight.T).logsumexp(dim=1)
        for some in distinct.split(_ROWS_PER_PROJECTION)
    ]
    return (states[rows] * weight[ids]).sum(dim=1) + bias[ids] - torch.cat(totals)[row_of]


def _among_rivals(bart: Any, states: Tensor, tokens: Sequence[_Token]) -> Tensor:
    ids = sorted({rival for one in tokens for rival in one.rivals or ()})
    column = {token: at for at, token in enumerate(ids)}
    excluded = np.ones((len(tokens), len(ids)), bool)
    for line, one in zip(excluded, tokens, strict=True):
        line[[column[rival] for rival in one.rivals or ()]] = False
    weight, bias = bart.lm_head.weight[ids], bart.final_logits_bias[0, ids]
    logits = torch.addmm(bias, states[[one.row for one in tokens]], weight.T)
    logits.masked_fill_(torch.as_tensor(excluded, device=logits.device), -torch.inf)
    return logits.log_softmax(dim=1)[range(len(tokens)), [column[one.token] for one in tokens]]


# MERGED How likely TemporalBART finds given orders, and the places of an event that it was not show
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
