"""The pretrained baselines of section 5.2, which read events as sentences.

GPT-2             <|endoftext|> Before. New. After.
Infilling GPT-2   <|endoftext|> After. <SEP> Before. New.

GPT-2 scores a place by all of that text, and Infilling GPT-2 by the new event alone: the rest is
its prompt, and out of order. Each event is cut into tokens alone. So the candidates of one example
have as many tokens as each other, and their totals rank as the paper's means do.
"""

from collections.abc import Sequence
from itertools import chain, permutations
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor
from transformers import AutoConfig, AutoTokenizer, GPT2LMHeadModel

from thenwhat.errors import InputError
from thenwhat.event import Event
from thenwhat.models import gpt2_trees
from thenwhat.models.damage import damaged, explaining_failure
from thenwhat.models.prefix_tree import PrefixTree
from thenwhat.models.protocols import Gap, Orderer, Ordering, Sampling
from thenwhat.models.sampler import Sampler, Tokens, Writing
from thenwhat.models.typed_events import as_events
from thenwhat.models.vocabulary import Vocabulary, pieces_of
from thenwhat.models.writing import MOST_TOKENS, Prompt, fill_gaps

_MOST_EVENTS = 5  # to order: six would take six times as long
_BOUNDARY = "<|endoftext|>"
# As text, for GPT-2 has no such token. After its own boundary it would start afresh.
_SEPARATOR = " <SEP>"


def load(folder: Path, wraps: bool) -> "Gpt2":
    """With `wraps`, Infilling GPT-2: it reads the events after a place first."""
    weights = [] if (folder / "pytorch_model.bin").exists() else ["model.safetensors"]
    vocabulary = [] if (folder / "tokenizer.json").exists() else ["vocab.json"]
    with explaining_failure(folder, "config.json", *weights, *vocabulary):
        config = AutoConfig.from_pretrained(folder)
        if config.model_type != "gpt2":
            raise InputError(f"{folder} holds a {config.model_type}, not a GPT-2.")
        if config.activation_function == "gelu_new":
            config.activation_function = "gelu_pytorch_tanh"  # the same, in one kernel
        model = GPT2LMHeadModel.from_pretrained(folder, config=config, dtype=torch.float32).eval()
        tokenizer = AutoTokenizer.from_pretrained(folder).backend_tokenizer
        if tokenizer.get_vocab_size(with_added_tokens=False) < 256:
            raise damaged(folder, "it has no tokenizer")
        return Gpt2(model, tokenizer, wraps=True) if wraps else PlainGpt2(model, tokenizer)


class Gpt2:
    def __init__(self, model: Any, tokenizer: Tokenizer, wraps: bool = False) -> None:
        self._model, self._wraps = model, wraps
        self._tokenizer = Tokenizer.from_str(tokenizer.to_str())
        self._tokenizer.encode_special_tokens = True  # so text that spells one stays text
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._boundary: int = self._tokenizer.get_vocab()[_BOUNDARY]
        self._separator = self._tokenizer.encode(_SEPARATOR, add_special_tokens=False).ids
        pieces = pieces_of(self._tokenizer)
        stops = [token for token, piece in enumerate(pieces) if "." in piece or "\n" in piece]
        self._vocabulary = Vocabulary(pieces, [*stops, self._boundary], opening=" ")

    def place_scores(self, batch: Sequence[tuple[Sequence[Event], Event]]) -> list[list[float]]:
        candidates, starts = [], []
        for events, unseen in batch:
            *seen, new = (self._sentence(event.text) for event in [*events, unseen])
            places = range(len(seen) + 1)
            candidates.append([self._text([*seen[:at], new], seen[at:]) for at in places])
            starts.append(-len(new) if self._wraps else 0)
        scores = zip(self._scores(candidates), starts, strict=True)
        return [[sum(by_token[start:]) for by_token in own] for own, start in scores]

    def fill(self, gaps: Sequence[Gap], sampling: Sampling) -> list[list[str]]:
        return fill_gaps(self, gaps, sampling)

    def prompt(self, gap: Gap) -> Prompt:
        seen = [self._sentence(event.text) for event in gap.events]
        after = seen[gap.place :] if self._wraps else []
        return Prompt(self._text(seen[: gap.place], after, to_come=MOST_TOKENS))

    def event(self, start: Tokens, sampler: Sampler) -> Writing[str]:
        written = yield from sampler.write(start, self._vocabulary, MOST_TOKENS)
        return self._vocabulary.spell(written)

    def plant(self, prompts: Sequence[Prompt]) -> list[PrefixTree]:
        return [gpt2_trees.seedling(self._model) for _ in prompts]

    def grow(self, trees: Sequence[PrefixTree]) -> None:
        gpt2_trees.grow(self._model, trees)

    def logits(self, states: Tensor) -> Tensor:
        return self._model.lm_head(states)

    def _sentence(self, text: str) -> list[int]:
        return self._tokenizer.encode(f" {text.rstrip('. ')}.", add_special_tokens=False).ids

    def _text(self, before: list[list[int]], after: list[list[int]], to_come: int = 0) -> Tokens:
        sentences = [*after, self._separator, *before] if self._wraps else before + after
        text = (self._boundary, *chain.from_iterable(sentences))
        if (needed := len(text) + to_come) > (room := self._model.config.n_positions):
            what = "These events and a new one may" if to_come else "These events"
            raise InputError(f"{what} take {needed} tokens, and this model reads {room}.")
        return text

    def _scores(self, candidates: Sequence[Sequence[Tokens]]) -> list[list[list[float]]]:
        """By token. All at once, since a benchmark's examples share events too."""
        found = gpt2_trees.log_probabilities(self._model, chain.from_iterable(candidates))
        return [[found[text] for text in own] for own in candidates]


class PlainGpt2(Gpt2, Orderer):
    def order_many(self, batch: Sequence[Sequence[str | Event]]) -> list[Ordering]:
        """The likeliest of all permutations (appendix F)."""
        given = [[self._sentence(event.text) for event in as_events(events)] for events in batch]
        if (most := max(map(len, given), default=0)) > _MOST_EVENTS:
            raise InputError(f"GPT-2 orders at most {_MOST_EVENTS} events, and got {most}.")
        orders = [[*permutations(range(len(one)))] for one in given]
        scores = self._scores(
            [
                [self._text([one[at] for at in order], []) for order in own if len(one) > 1]
                for one, own in zip(given, orders, strict=True)
            ]
        )
        return [
            Ordering([*own[texts.index(max(texts, key=sum)) if texts else 0]])
            for own, texts in zip(orders, scores, strict=True)
        ]
