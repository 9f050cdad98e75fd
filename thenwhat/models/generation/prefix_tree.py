"""BART's decoder over trees of outputs. A tree's outputs share an input and their common prefixes.

A tree's tokens lie side by side, and a mask lets each see only its own ancestors. So there is no
padding, nothing is computed twice, and the trees of many inputs share each matrix product.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from thenwhat.nn.packed import Packed, encoder_layer, first_states, run_layer

_ROOT = -1


class PrefixTree:
    """Each `grow` keeps just the outputs added since the last, and computes just their new part."""

    def __init__(self, source: list[Tensor]) -> None:
        self.source = source  # each layer's keys and values, as is `_cache`
        self._cache = [keys_values[:0] for keys_values in source]
        self.states = source[0][:0, 0]  # the decoder's last, by row
        self._rows: dict[tuple[int, int], int] = {}  # by the parent's row, and the token
        self._start_round()

    def __len__(self) -> int:
        return len(self._rows)

    def _start_round(self) -> None:
        self._known, self._rows = self._rows, {}
        self._origins: list[int] = []  # of each row, among the known rows and then the new tokens
        self.new_tokens: list[int] = []
        self.new_paths: list[list[int]] = []

    def add(self, output: Sequence[int]) -> list[int]:
        """The row of `states` that each token will have."""
        path: list[int] = []
        row = origin = _ROOT
        for token in output:
            row = self._rows.setdefault((row, token), len(self._rows))
            path.append(row)
            if row == len(self._origins):
                known = self._known.get((origin, token))
                if known is None:
                    known = len(self._known) + len(self.new_tokens)
                    self.new_tokens.append(token)
                    self.new_paths.append(path.copy())
                self._origins.append(known)
            origin = self._origins[row]
        return path

    def visible(self) -> Tensor:
        """Which rows each new token may see."""
        mask = np.zeros((len(self.new_paths), len(self._origins)), bool)
        for line, path in zip(mask, self.new_paths, strict=True):
            line[path] = True
        return torch.as_tensor(mask, device=self.states.device)

    def remember(self, layer: int, keys_values: Tensor) -> Tensor:
        self._cache[layer] = self._by_row(self._cache[layer], keys_values)
        return self._cache[layer]

    def end_round(self, new_states: Tensor) -> None:
        self.states = self._by_row(self.states, new_states)
        self._start_round()

    def _by_row(self, known: Tensor, new: Tensor) -> Tensor:
        origins = torch.as_tensor(np.array(self._origins, np.int64), device=new.device)
        return torch.cat([known, new]).index_select(0, origins)


def plant(bart: Any, sources: Sequence[Sequence[int]]) -> list[PrefixTree]:
    """Encode each input, once."""
    packed, model = Packed.of(sources).to(bart.device), bart.model
    states = first_states(model.encoder, model.shared(packed.tokens), packed.positions)
    for layer in model.encoder.layers:
        states = encoder_layer(layer, states, packed)
    by_layer = (
        _keys_values(layer.encoder_attn, states).split([len(source) for source in sources])
        for layer in model.decoder.layers
    )
    return [PrefixTree([*source]) for source in zip(*by_layer, strict=True)]


def grow(bart: Any, trees: Sequence[PrefixTree]) -> None:
    """Compute what was added to these trees, in one pass."""
    sizes, masks = [len(tree.new_tokens) for tree in trees], [tree.visible() for tree in trees]
    as_tensor = partial(torch.tensor, dtype=torch.long, device=bart.device)
    tokens = as_tensor([token for tree in trees for token in tree.new_tokens])
    positions = as_tensor([len(path) - 1 for tree in trees for path in tree.new_paths])

    def own(attention: Any, states: Tensor, number: int) -> Tensor:
        new = zip(trees, _keys_values(attention, states).split(sizes), strict=True)
        seen = [tree.remember(number, keys_values) for tree, keys_values in new]
        return _attend(attention, states, sizes, seen, masks)

    def source(attention: Any, states: Tensor, number: int) -> Tensor:
        seen = [tree.source[number] for tree in trees]
        return _attend(attention, states, sizes, seen, [None] * len(trees))

    states = first_states(bart.model.decoder, bart.model.shared(tokens), positions)
    for at, layer in enumerate(bart.model.decoder.layers):
        states = run_layer(layer, states, partial(own, number=at), partial(source, number=at))
    for tree, new_states in zip(trees, states.split(sizes), strict=True):
        tree.end_round(new_states)


def _keys_values(attention: Any, states: Tensor) -> Tensor:
    return torch.stack([attention.k_proj(states), attention.v_proj(states)], dim=1)


def _attend(
    attention: Any,
    states: Tensor,
    sizes: list[int],
    seen: Sequence[Tensor],
    masks: Sequence[Tensor | None],
) -> Tensor:
    def by_head(rows: Tensor) -> Tensor:
        return rows.unflatten(1, (attention.num_heads, -1)).transpose(0, 1)[None]

    mixed = []
    for queries, both, mask in zip(attention.q_proj(states).split(sizes), seen, masks, strict=True):
        keys, values = map(by_head, both.unbind(1))
        heads = scaled_dot_product_attention(by_head(queries), keys, values, mask)
        mixed.append(heads[0].transpose(0, 1).flatten(1))
    return attention.out_proj(torch.cat(mixed))
