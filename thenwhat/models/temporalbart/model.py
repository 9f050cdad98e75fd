"""TemporalBART as an orderer, by one of the searches over events."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoTokenizer, BartForConditionalGeneration

from thenwhat.errors import InputError
from thenwhat.models.generation import prefix_tree
from thenwhat.models.generation.infilling import MOST_TOKENS, Prompt, fill_gaps
from thenwhat.models.generation.prefix_tree import PrefixTree
from thenwhat.models.generation.sampling import Sampler, Tokens, Writing
from thenwhat.models.inputs import as_events
from thenwhat.models.temporalbart import search
from thenwhat.models.temporalbart.scoring import Parts, run_searches, score_insertions, score_orders
from thenwhat.models.temporalbart.search import ByPairs, OrderSearch
from thenwhat.models.temporalbart.tokenization import EVENT_TAG, EventTokens
from thenwhat.nn.load_errors import damaged, explaining_failure
from thenwhat.protocols import Gap, Orderer, Ordering, Ranker, Sampling, ScoredOrder
from thenwhat.types import Event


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


# MERGED TemporalBART writes an event that its input lacks (section 4 of the paper).
_MOST_PREDICATE_TOKENS = 16


def fill(parts: Parts, gaps: Sequence[Gap], sampling: Sampling) -> list[list[str]]:
    """For each gap, the text of each sample."""
    return fill_gaps(_BartWriter(parts), gaps, sampling)


class _BartWriter:
    def __init__(self, parts: Parts) -> None:
        self._bart: Any = parts.bart
        self._tokens = parts.tokens

    def prompt(self, gap: Gap) -> Prompt:
        """The input is every event, and the output so far those before the gap and a plain tag."""
        spelt = self._tokens.spell(gap.events)
        start = (*spelt.output(range(gap.place)), self._tokens.tag(None))
        if (needed := len(start) + _MOST_PREDICATE_TOKENS + 1 + MOST_TOKENS) > self._tokens.room:
            raise InputError(
                f"These events and a new one may take {needed} tokens, "
                f"and this model reads {self._tokens.room}."
            )
        return Prompt(start, spelt.source)

    def event(self, start: Tokens, sampler: Sampler) -> Writing[str]:
        of_predicate, of_text = self._tokens.vocabularies
        predicate = yield from sampler.write(start, of_predicate, _MOST_PREDICATE_TOKENS)
        start = (*start, *predicate, self._tokens.arguments)
        return of_text.spell((yield from sampler.write(start, of_text, MOST_TOKENS)))

    def plant(self, prompts: Sequence[Prompt]) -> list[PrefixTree]:
        return prefix_tree.plant(self._bart, [prompt.source for prompt in prompts])

    def grow(self, trees: Sequence[PrefixTree]) -> None:
        prefix_tree.grow(self._bart, trees)

    def logits(self, states: Tensor) -> Tensor:
        return self._bart.lm_head(states) + self._bart.final_logits_bias


# MERGED All that TemporalBART can do, with one way of ordering.
_SEARCHES: dict[str, search.OrderSearch] = {
    "choices": search.by_choices,
    "tags": search.by_tags,
    "exact": search.exactly,
}


class Decoded(Orderer):
    def __init__(self, parts: Parts, decoding: str, beams: int) -> None:
        self._parts, self._orderer = parts, _orderer(parts, decoding, beams)

    def order_many(self, batch: Sequence[Sequence[str | Event]]) -> list[Ordering]:
        return self._orderer.order_many(batch)

    def best_orders(self, batch: Sequence[Sequence[Event]], count: int) -> list[list[ScoredOrder]]:
        if not isinstance(self._orderer, Ranker):
            raise InputError("The decoding generate gives one order only: choose another.")
        found = self._orderer.best_orders(batch, count)
        return [*map(self._with_tags, batch, found)] if self._parts.tokens.indexed else found

    def _with_tags(self, events: Sequence[Event], best: list[ScoredOrder]) -> list[ScoredOrder]:
        scores = score_orders(self._parts, events, [one.order for one in best], tags_only=True)
        return [replace(one, tags_score=tags) for one, (tags, _) in zip(best, scores, strict=True)]

    def place_scores(self, batch: Sequence[tuple[Sequence[Event], Event]]) -> list[list[float]]:
        # Every place has as many tokens, so the totals rank them as the paper's means do.
        return [[total for total, _ in places] for places in score_insertions(self._parts, batch)]

    def fill(self, gaps: Sequence[Gap], sampling: Sampling) -> list[list[str]]:
        return fill(self._parts, gaps, sampling)


def _orderer(parts: Parts, decoding: str, beams: int) -> Orderer:
    if decoding == "generate":
        from thenwhat.models.temporalbart.generate import Generating

        return Generating(parts, beams)
    if decoding == "pairs" and parts.tokens.indexed:
        return ByPairs(parts)
    if decoding == "tags" and not parts.tokens.indexed:
        raise InputError("The decoding tags needs an indexed model, whose tags tell events apart.")
    return TemporalBart(parts, _SEARCHES.get(decoding, search.by_text), beams)
