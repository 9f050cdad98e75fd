"""The pretrained baselines of section 5.2, which read events as sentences.

GPT-2             <|endoftext|> Before. New. After.
Infilling GPT-2   <|endoftext|> After. <SEP> Before. New.

GPT-2 scores a place by all of that text, and Infilling GPT-2 by the new event alone: the rest is
its prompt, and out of order. Each event is cut into tokens alone. So the candidates of one example
have as many tokens as each other, and their totals rank as the paper's means do.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain, permutations
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AutoConfig, AutoTokenizer, GPT2LMHeadModel

from thenwhat.errors import InputError
from thenwhat.models.generation.infilling import MOST_TOKENS, Prompt, fill_gaps
from thenwhat.models.generation.prefix_tree import PrefixTree
from thenwhat.models.generation.sampling import Sampler, Tokens, Vocabulary, Writing, pieces_of
from thenwhat.models.inputs import as_events
from thenwhat.nn.load_errors import damaged, explaining_failure
from thenwhat.protocols import Gap, Orderer, Ordering, Sampling
from thenwhat.types import Event

# MERGED GPT-2 over trees of texts, so that there is no padding and a shared prefix is computed once
_NEW_TOKENS_PER_PASS = 384  # attention grows with the square of this
_ROWS_PER_PROJECTION = 256


def seedling(gpt2: Any) -> PrefixTree:
    """There is no encoder, so the source is empty."""
    nothing = gpt2.lm_head.weight.new_empty(0, 2, gpt2.config.n_embd)
    return PrefixTree([nothing] * gpt2.config.n_layer)


def grow(gpt2: Any, trees: Sequence[PrefixTree]) -> None:
    """Compute what was added to these trees, in one pass."""
    sizes, masks = [len(tree.new_tokens) for tree in trees], [tree.visible() for tree in trees]
    as_tensor = partial(torch.tensor, dtype=torch.long, device=gpt2.device)
    tokens = as_tensor([token for tree in trees for token in tree.new_tokens])
    positions = as_tensor([len(path) - 1 for tree in trees for path in tree.new_paths])
    model = gpt2.transformer
    states = model.wte(tokens) + model.wpe(positions)
    for number, block in enumerate(model.h):
        projected = block.attn.c_attn(block.ln_1(states)).unflatten(1, (3, -1)).split(sizes)
        mixed = [
            _attend(block.attn, own[:, 0], tree.remember(number, own[:, 1:]), mask)
            for tree, own, mask in zip(trees, projected, masks, strict=True)
        ]
        states = states + block.attn.c_proj(torch.cat(mixed))
        states = states + block.mlp(block.ln_2(states))
    for tree, new_states in zip(trees, model.ln_f(states).split(sizes), strict=True):
        tree.end_round(new_states)


def _attend(attention: Any, queries: Tensor, keys_values: Tensor, mask: Tensor) -> Tensor:
    by_head = (
        rows.unflatten(1, (attention.num_heads, -1)).transpose(0, 1)[None]
        for rows in (queries, *keys_values.unbind(1))
    )
    queries, keys, values = by_head
    heads = scaled_dot_product_attention(queries, keys, values, mask, scale=attention.scaling)
    return heads[0].transpose(0, 1).flatten(1)


@torch.inference_mode()
def log_probabilities(gpt2: Any, texts: Iterable[Tokens]) -> dict[Tokens, list[float]]:
    """Of each text's tokens after its first."""
    # Sorted, those that share a prefix fall in the same pass or in the next.
    waiting, tree = sorted(set(texts), reverse=True), seedling(gpt2)
    found: dict[Tokens, list[float]] = {}
    while waiting:
        paths: dict[Tokens, list[tuple[int, int]]] = {}
        while waiting and len(tree.new_tokens) < _NEW_TOKENS_PER_PASS:
            text = waiting.pop()
            paths[text] = [*zip(tree.add(text[:-1]), text[1:], strict=True)]
        grow(gpt2, [tree])
        scores = _of_steps(gpt2, tree.states, {step for path in paths.values() for step in path})
        found |= {text: [scores[step] for step in path] for text, path in paths.items()}
    return found


def _of_steps(
    gpt2: Any, states: Tensor, steps: set[tuple[int, int]]
) -> dict[tuple[int, int], float]:
    """The log-probability of each token after its row. A row is projected once."""
    rows, ids = torch.tensor([*steps], device=states.device).T
    distinct, row_of = rows.unique(return_inverse=True)
    parts = distinct.split(_ROWS_PER_PROJECTION)
    totals = torch.cat([gpt2.lm_head(states[some]).logsumexp(dim=1) for some in parts])
    scores = (states[rows] * gpt2.lm_head.weight[ids]).sum(dim=1) - totals[row_of]
    return dict(zip(steps, scores.tolist(), strict=True))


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
        return [seedling(self._model) for _ in prompts]

    def grow(self, trees: Sequence[PrefixTree]) -> None:
        grow(self._model, trees)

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
        found = log_probabilities(self._model, chain.from_iterable(candidates))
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
