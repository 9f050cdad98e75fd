"""Score outputs with BART, for many searches at once.

A search is a generator: it yields requests about one input, is sent their log-probabilities, and
at last returns its result. So it is written for one input alone, and still runs in a batch.
"""

from collections import deque
from collections.abc import Generator, Iterable, Sequence
from itertools import accumulate
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from thenwhat.errors import InputError
from thenwhat.models.generation.prefix_tree import PrefixTree
from thenwhat.models.temporalbart.network import Bart
from thenwhat.models.temporalbart.tokenization import Encoding, TemporalBartTokenizer
from thenwhat.nn.batching import by_length
from thenwhat.types import Event

_Result = TypeVar("_Result")
_SOURCE_TOKENS_PER_BATCH = 1024
_NEW_TOKENS_PER_TREE = 512  # in one step: attention grows with the square of this
_ROWS_PER_PROJECTION = 128


class LoadedBart(NamedTuple):
    bart: Bart
    tokenizer: TemporalBartTokenizer


class ScoreRequest(NamedTuple):
    """Asks for the summed log-probability of the tokens of `output` at `positions`.

    With `candidate_ids`, the softmax at each position is over those ids alone, and not over the
    whole vocabulary. That spares the largest matrix.
    """

    output: tuple[int, ...]
    positions: Sequence[int]
    candidate_ids: Sequence[Sequence[int]] | None = None


Search = Generator[list[ScoreRequest], list[float], _Result]


class Score(NamedTuple):
    log_probability: float
    tokens: int  # that were scored. The paper ranks candidates by the mean


def score_orders(
    model: LoadedBart,
    events: Sequence[Event],
    orders: Iterable[Sequence[int]],
    tags_only: bool = False,
) -> list[Score]:
    """Score orders by every token, or by the tags alone: equations 3 and 2 of appendix A."""
    if tags_only and not model.tokenizer.indexed:
        raise InputError("Only the indexed model has tags that say which event is which.")
    encoding = model.tokenizer.encode(events)
    return run_searches(model.bart, [(encoding.source, _scores(encoding, orders, tags_only))])[0]


def score_insertions(
    model: LoadedBart, batch: Sequence[tuple[Sequence[Event], Event]]
) -> list[list[Score]]:
    """Score an unseen event in each place before, between and after events that are in order."""
    searches = []
    for events, unseen in batch:
        count, encoding = len(events), model.tokenizer.encode(events, [unseen])
        orders = [[*range(place), count, *range(place, count)] for place in range(count + 1)]
        searches.append((encoding.source, _scores(encoding, orders, tags_only=False)))
    return run_searches(model.bart, searches)


def _scores(
    encoding: Encoding, orders: Iterable[Sequence[int]], tags_only: bool
) -> Search[list[Score]]:
    requests, first = [], len(encoding.prefix)
    for order in orders:
        output = (*encoding.output(order), encoding.eos_id)
        starts = list(accumulate((len(encoding.segments[i]) for i in order), initial=first))
        requests.append(
            ScoreRequest(output, starts[:-1] if tags_only else range(first, len(output)))
        )
    totals = yield requests
    return [
        Score(total, len(request.positions))
        for request, total in zip(requests, totals, strict=True)
    ]


@torch.inference_mode()
def run_searches(
    bart: Bart, searches: Sequence[tuple[list[int], Search[_Result]]]
) -> list[_Result]:
    """Run each search on its encoder input. One that requests nothing costs nothing."""
    pending = [_PendingSearch(source, search) for source, search in searches]
    unfinished = [search for search in pending if search.advance()]
    for batch in by_length(unfinished, lambda search: len(search.source), _SOURCE_TOKENS_PER_BATCH):
        active = dict(zip(batch, bart.prefill([search.source for search in batch]), strict=True))
        while active:
            _score_next_requests(bart, active)
            active = {search: tree for search, tree in active.items() if search.advance()}
    return [search.result for search in pending]


class _PendingSearch(Generic[_Result]):
    result: _Result

    def __init__(self, source: list[int], search: Search[_Result]) -> None:
        self.source, self._search = source, search
        self.totals: Any = None  # one for each of its latest requests
        self.queue: deque[tuple[int, ScoreRequest]] = deque()

    def advance(self) -> bool:
        """Run the search until it has a request to score. False if it has ended instead."""
        while not self.queue:
            try:
                requests = self._search.send(self.totals)
            except StopIteration as end:
                self.result = end.value
                return False
            self.totals = [0.0] * len(requests)
            # Sorted, those that share a prefix fall in the same step or in the next.
            numbered = sorted(enumerate(requests), key=lambda pair: pair[1].output)
            self.queue.extend((i, request) for i, request in numbered if request.positions)
        return True


class _Target(NamedTuple):
    row: int  # of the state that predicts it
    token: int
    candidate_ids: Sequence[int] | None


def _score_next_requests(bart: Bart, active: dict[_PendingSearch[_Result], PrefixTree]) -> None:
    targets, owners, first_row = [], [], 0
    for search, tree in active.items():
        while search.queue and len(tree.new_tokens) < _NEW_TOKENS_PER_TREE:
            number, (output, positions, candidate_ids) = search.queue.popleft()
            rows = tree.add(output[: positions[-1]])
            for i, position in enumerate(positions):
                candidates = candidate_ids[i] if candidate_ids else None
                targets.append(
                    _Target(first_row + rows[position - 1], output[position], candidates)
                )
                owners.append((search.totals, number))
        first_row += len(tree)
    bart.decode_step(list(active.values()))
    states = torch.cat([tree.states for tree in active.values()])
    unconstrained = [i for i, target in enumerate(targets) if target.candidate_ids is None]
    constrained = [i for i, target in enumerate(targets) if target.candidate_ids is not None]
    for indices, score in ((unconstrained, _over_vocabulary), (constrained, _over_candidates)):
        if not indices:
            continue
        # Rounded logits would tie close candidates, so these stay in fp32 under autocast.
        with torch.autocast(states.device.type, enabled=False):
            log_probs = score(bart, states.float(), [targets[i] for i in indices]).tolist()
        for i, log_prob in zip(indices, log_probs, strict=True):
            totals, number = owners[i]
            totals[number] += log_prob


def _over_vocabulary(bart: Bart, states: Tensor, targets: Sequence[_Target]) -> Tensor:
    rows, ids = torch.tensor([(t.row, t.token) for t in targets], device=states.device).T
    unique_rows, inverse = rows.unique(return_inverse=True)
    weight, bias = bart.head_weight, bart.head_bias
    normalizers = [
        torch.addmm(bias, states[chunk], weight.T).logsumexp(dim=1)
        for chunk in unique_rows.split(_ROWS_PER_PROJECTION)
    ]
    return (states[rows] * weight[ids]).sum(dim=1) + bias[ids] - torch.cat(normalizers)[inverse]


def _over_candidates(bart: Bart, states: Tensor, targets: Sequence[_Target]) -> Tensor:
    ids = sorted({token for target in targets for token in target.candidate_ids or ()})
    column = {token: i for i, token in enumerate(ids)}
    excluded = np.ones((len(targets), len(ids)), bool)
    for mask, target in zip(excluded, targets, strict=True):
        mask[[column[token] for token in target.candidate_ids or ()]] = False
    weight, bias = bart.head_weight[ids], bart.head_bias[ids]
    logits = torch.addmm(bias, states[[target.row for target in targets]], weight.T)
    logits.masked_fill_(torch.as_tensor(excluded, device=logits.device), -torch.inf)
    columns = [column[target.token] for target in targets]
    return logits.log_softmax(dim=1)[range(len(targets)), columns]
