"""GPT-2 as an orderer, an inserter and an infiller. It reads events as sentences.

GPT-2             <|endoftext|> Before. New. After.
Infilling GPT-2   <|endoftext|> After. <SEP> Before. New.

GPT-2 scores a place by all of that text, and Infilling GPT-2 by the new event alone: the rest is
its prompt, and out of order. Each event is tokenized alone. So the candidates of one example have
as many tokens as each other, and their totals rank as the paper's means do.
"""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from itertools import chain, permutations
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor
from transformers import AutoConfig, AutoTokenizer, GPT2LMHeadModel

from thenwhat.errors import InputError
from thenwhat.models.generation.infilling import MAX_NEW_TOKENS, Prompt, fill_gaps
from thenwhat.models.generation.prefix_tree import PrefixTree, step_inputs, tree_attention
from thenwhat.models.generation.sampling import Generation, Sampler, Tokens, Vocabulary, pieces_of
from thenwhat.models.inputs import as_events
from thenwhat.nn.load_errors import damaged, loading_model
from thenwhat.nn.serialization import CONFIG_FILE, TOKENIZER_FILE, WEIGHTS_FILE
from thenwhat.nn.tokenizers import check_length, plain_tokenizer
from thenwhat.protocols import Gap, Orderer, Ordering, Sampling
from thenwhat.types import Event

_MAX_EVENTS_TO_ORDER = 5  # six would take six times as long
_END_OF_TEXT = "<|endoftext|>"
# As text, since GPT-2 has no such token, and after <|endoftext|> it would start a new document.
_SEPARATOR = " <SEP>"
_NEW_TOKENS_PER_STEP = 384  # attention grows with the square of this
_ROWS_PER_PROJECTION = 256


def load(folder: Path, suffix_first: bool) -> "Gpt2":
    """Load GPT-2, or with `suffix_first` Infilling GPT-2."""
    weights = [] if (folder / "pytorch_model.bin").exists() else [WEIGHTS_FILE]
    vocabulary = [] if (folder / TOKENIZER_FILE).exists() else ["vocab.json"]
    with loading_model(folder, CONFIG_FILE, *weights, *vocabulary):
        config = AutoConfig.from_pretrained(folder)
        if config.model_type != "gpt2":
            raise InputError(f"{folder} holds a {config.model_type}, not a GPT-2.")
        if config.activation_function == "gelu_new":
            config.activation_function = "gelu_pytorch_tanh"  # the same, in one kernel
        model = GPT2LMHeadModel.from_pretrained(folder, config=config, dtype=torch.float32).eval()
        tokenizer = AutoTokenizer.from_pretrained(folder).backend_tokenizer
        if tokenizer.get_vocab_size(with_added_tokens=False) < 256:
            raise damaged(folder, "it has no tokenizer")
        if suffix_first:
            return Gpt2(model, tokenizer, suffix_first=True)
        return OrderingGpt2(model, tokenizer)


class Gpt2:
    """Inserts and infills."""

    def __init__(self, model: Any, tokenizer: Tokenizer, suffix_first: bool = False) -> None:
        self._model, self._suffix_first = model, suffix_first
        self._tokenizer = plain_tokenizer(deepcopy(tokenizer))
        self._bos_id: int = self._tokenizer.get_vocab()[_END_OF_TEXT]
        self._separator = self._tokenizer.encode(_SEPARATOR, add_special_tokens=False).ids
        pieces = pieces_of(self._tokenizer)
        stop_ids = [token for token, piece in enumerate(pieces) if "." in piece or "\n" in piece]
        self._vocabulary = Vocabulary(pieces, [*stop_ids, self._bos_id], prefix=" ")

    def place_scores(self, batch: Sequence[tuple[Sequence[Event], Event]]) -> list[list[float]]:
        candidates, first_scored = [], []
        for events, unseen in batch:
            *seen, new = (self._sentence(event.text) for event in [*events, unseen])
            places = range(len(seen) + 1)
            candidates.append([self._text([*seen[:i], new], seen[i:]) for i in places])
            first_scored.append(-len(new) if self._suffix_first else 0)
        return [
            [sum(log_probs[first:]) for log_probs in by_place]
            for by_place, first in zip(self._score(candidates), first_scored, strict=True)
        ]

    def fill(self, gaps: Sequence[Gap], sampling: Sampling) -> list[list[str]]:
        return fill_gaps(self, gaps, sampling)

    def prompt(self, gap: Gap) -> Prompt:
        seen = [self._sentence(event.text) for event in gap.events]
        after = seen[gap.place :] if self._suffix_first else []
        return Prompt(self._text(seen[: gap.place], after, new_tokens=MAX_NEW_TOKENS))

    def sample_event(self, prefix: Tokens, sampler: Sampler) -> Generation[str]:
        tokens = yield from sampler.generate(prefix, self._vocabulary, MAX_NEW_TOKENS)
        return self._vocabulary.decode(tokens)

    def prefill(self, prompts: Sequence[Prompt]) -> list[PrefixTree]:
        return [empty_cache(self._model) for _ in prompts]

    def decode_step(self, trees: Sequence[PrefixTree]) -> None:
        decode_step(self._model, trees)

    def logits(self, states: Tensor) -> Tensor:
        return self._model.lm_head(states)

    def _sentence(self, text: str) -> list[int]:
        return self._tokenizer.encode(f" {text.rstrip('. ')}.", add_special_tokens=False).ids

    def _text(self, before: list[list[int]], after: list[list[int]], new_tokens: int = 0) -> Tokens:
        sentences = [*after, self._separator, *before] if self._suffix_first else before + after
        text = (self._bos_id, *chain.from_iterable(sentences))
        subject = "These events and a new one may" if new_tokens else "These events"
        check_length(len(text) + new_tokens, self._model.config.n_positions, subject)
        return text

    def _score(self, candidates: Sequence[Sequence[Tokens]]) -> list[list[list[float]]]:
        """Each candidate's log-probabilities. All at once, since examples share prefixes too."""
        log_probs = log_probabilities(self._model, chain.from_iterable(candidates))
        return [[log_probs[text] for text in texts] for texts in candidates]


class OrderingGpt2(Gpt2, Orderer):
    """Also orders, by the likeliest of all permutations (appendix F)."""

    def order_many(self, batch: Sequence[Sequence[str | Event]]) -> list[Ordering]:
        inputs = [[self._sentence(event.text) for event in as_events(events)] for events in batch]
        if (count := max(map(len, inputs), default=0)) > _MAX_EVENTS_TO_ORDER:
            raise InputError(
                f"GPT-2 orders at most {_MAX_EVENTS_TO_ORDER} events, and got {count}."
            )
        all_orders = [list(permutations(range(len(sentences)))) for sentences in inputs]
        candidates = [
            [self._text([sentences[i] for i in order], []) for order in orders if len(order) > 1]
            for sentences, orders in zip(inputs, all_orders, strict=True)
        ]
        return [
            Ordering(list(orders[scores.index(max(scores, key=sum)) if scores else 0]))
            for orders, scores in zip(all_orders, self._score(candidates), strict=True)
        ]


def empty_cache(gpt2: Any) -> PrefixTree:
    no_encoder = gpt2.lm_head.weight.new_empty(0, 2, gpt2.config.n_embd)
    return PrefixTree([no_encoder] * gpt2.config.n_layer)


def decode_step(gpt2: Any, trees: Sequence[PrefixTree]) -> None:
    """Run the model once over the tokens that were added to these trees."""
    sizes = [len(tree.new_tokens) for tree in trees]
    masks = [tree.attention_mask() for tree in trees]
    tokens, positions = step_inputs(trees, gpt2.device)
    model = gpt2.transformer
    states = model.wte(tokens) + model.wpe(positions)
    for layer, block in enumerate(model.h):
        attention, attended = block.attn, []
        projected = attention.c_attn(block.ln_1(states)).unflatten(1, (3, -1)).split(sizes)
        for tree, qkv, mask in zip(trees, projected, masks, strict=True):
            keys_values = tree.update_cache(layer, qkv[:, 1:])
            attended.append(
                tree_attention(qkv[:, 0], keys_values, attention.num_heads, mask, attention.scaling)
            )
        states = states + attention.c_proj(torch.cat(attended))
        states = states + block.mlp(block.ln_2(states))
    for tree, new_states in zip(trees, model.ln_f(states).split(sizes), strict=True):
        tree.end_step(new_states)


@torch.inference_mode()
def log_probabilities(gpt2: Any, texts: Iterable[Tokens]) -> dict[Tokens, list[float]]:
    """The log-probability of each text's tokens after its first."""
    # Sorted, those that share a prefix fall in the same step or in the next.
    queue, tree = sorted(set(texts), reverse=True), empty_cache(gpt2)
    log_probs: dict[Tokens, list[float]] = {}
    while queue:
        paths: dict[Tokens, list[tuple[int, int]]] = {}
        while queue and len(tree.new_tokens) < _NEW_TOKENS_PER_STEP:
            text = queue.pop()
            paths[text] = list(zip(tree.add(text[:-1]), text[1:], strict=True))
        decode_step(gpt2, [tree])
        targets = {target for path in paths.values() for target in path}
        scores = _score_targets(gpt2, tree.states, targets)
        log_probs |= {text: [scores[target] for target in path] for text, path in paths.items()}
    return log_probs


def _score_targets(
    gpt2: Any, states: Tensor, targets: set[tuple[int, int]]
) -> dict[tuple[int, int], float]:
    """The log-probability of each (row, next token). A row is projected once."""
    rows, ids = torch.tensor(list(targets), device=states.device).T
    unique_rows, inverse = rows.unique(return_inverse=True)
    chunks = unique_rows.split(_ROWS_PER_PROJECTION)
    normalizers = torch.cat([gpt2.lm_head(states[chunk]).logsumexp(dim=1) for chunk in chunks])
    scores = (states[rows] * gpt2.lm_head.weight[ids]).sum(dim=1) - normalizers[inverse]
    return dict(zip(targets, scores.tolist(), strict=True))
