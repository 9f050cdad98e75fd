"""GPT-2 over trees of texts, so that there is no padding and a shared prefix is computed once."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from thenwhat.models.prefix_tree import PrefixTree
from thenwhat.models.sampler import Tokens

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
