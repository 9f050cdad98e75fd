"""TemporalBART-indexed as an orderer that is only ever shown two events.

A briefly trained model has seen few long chains, and on one it follows the tags' numbers more than
the events. Asking about each pair both ways round cancels that, and needs no text to be decoded.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import permutations

import torch
from transformers import BartForConditionalGeneration

from thenwhat.errors import InputError
from thenwhat.event import Event
from thenwhat.models.event_tokens import EventTokens
from thenwhat.models.protocols import Ordering
from thenwhat.models.typed_events import as_events
from thenwhat.tensors import padded

_MOST_EVENTS = 30  # the work grows with the square
_PAIRS_PER_BATCH = 16


class ByPairs:
    def __init__(self, bart: BartForConditionalGeneration, tokens: EventTokens) -> None:
        self._bart = bart.eval()
        self._tokens = tokens
        # A benchmark shows the same events twice running.
        self._leads = lru_cache(maxsize=1)(self._expected_leads)

    def order(self, events: Sequence[str | Event]) -> Ordering:
        texts = [event.text for event in as_events(events)]
        if len(texts) > _MOST_EVENTS:
            raise InputError(
                f"This model orders at most {_MOST_EVENTS} events, and got {len(texts)}."
            )
        leads = self._leads(tuple(sorted(set(texts))))
        return Ordering(sorted(range(len(texts)), key=lambda at: -leads[texts[at]]))

    @torch.inference_mode()
    def _expected_leads(self, texts: tuple[str, ...]) -> dict[str, float]:
        """How many of the others each event is expected to come before."""
        sources = {
            pair: self._tokens.source([Event("", texts[at]) for at in pair])
            for pair in permutations(range(len(texts)), 2)
        }
        needed = max(map(len, sources.values()), default=0)
        if needed > (room := self._bart.config.max_position_embeddings):
            raise InputError(
                f"Two of these events take {needed} tokens, and this model reads {room}."
            )
        pairs = sorted(sources, key=lambda pair: len(sources[pair]))
        log_odds = torch.zeros(len(texts), len(texts))
        for start in range(0, len(pairs), _PAIRS_PER_BATCH):
            batch = pairs[start : start + _PAIRS_PER_BATCH]
            firsts, seconds = torch.tensor(batch).T
            log_odds[firsts, seconds] = self._first_leads([sources[pair] for pair in batch])
        chances = ((log_odds - log_odds.T) / 2).sigmoid()
        return dict(zip(texts, chances.sum(dim=1).tolist(), strict=True))

    def _first_leads(self, sources: list[list[int]]) -> torch.Tensor:
        """The log-odds that the output opens with the first event's tag, and not the second's."""
        states = self._bart.model(
            input_ids=padded(sources, self._tokens.last),
            attention_mask=padded([[1] * len(source) for source in sources]),
            decoder_input_ids=torch.tensor([self._tokens.opening] * len(sources)),
            use_cache=False,
        ).last_hidden_state[:, -1]
        tags = [self._tokens.tag(0), self._tokens.tag(1)]
        bias = self._bart.get_buffer("final_logits_bias")[0, tags]
        logits = states @ self._bart.lm_head.weight[tags].T + bias
        return logits[:, 0] - logits[:, 1]
