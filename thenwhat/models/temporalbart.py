"""TemporalBART as an orderer, by one of the searches over events."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from transformers import AutoTokenizer, BartForConditionalGeneration

from thenwhat.event import Event
from thenwhat.models.damage import damaged, explaining_failure
from thenwhat.models.event_tokens import EVENT_TAG, EventTokens
from thenwhat.models.protocols import Orderer, Ordering, ScoredOrder
from thenwhat.models.questions import run_searches
from thenwhat.models.searches import OrderSearch
from thenwhat.models.typed_events import as_events


class Parts(NamedTuple):
    bart: BartForConditionalGeneration
    tokens: EventTokens


def load_parts(folder: Path, indexed: bool) -> Parts:
    with explaining_failure(folder, "config.json", "model.safetensors", "tokenizer.json"):
        bart = BartForConditionalGeneration.from_pretrained(folder, dtype=torch.float32)
        tokenizer, room = AutoTokenizer.from_pretrained(folder), bart.config.max_position_embeddings
        if EVENT_TAG not in tokenizer.get_vocab():
            raise damaged(folder, "its tokenizer has no event tags")
        imported = getattr(bart.config, "authors_spelling", False)
        return Parts(bart.eval(), EventTokens(tokenizer, indexed, room, imported))


class TemporalBart(Orderer):
    def __init__(self, parts: Parts, search: OrderSearch, beams: int) -> None:
        self._parts, self._search, self._beams = parts, search, beams

    def order_many(self, batch: Sequence[Sequence[str | Event]]) -> list[Ordering]:
        return [Ordering(best.order) for [best] in self.best_orders([*map(as_events, batch)], 1)]

    def best_orders(self, batch: Sequence[Sequence[Event]], count: int) -> list[list[ScoredOrder]]:
        width = max(self._beams, count)
        spellings = [self._parts.tokens.spell(events) for events in batch if len(events) > 1]
        searches = [(spelt.source, self._search(spelt, width, count)) for spelt in spellings]
        found = iter(run_searches(self._parts.bart, searches))
        return [
            [ScoredOrder([*order], score) for order, score in next(found)]
            if len(events) > 1
            else [ScoredOrder([*range(len(events))], 0.0)]
            for events in batch
        ]
