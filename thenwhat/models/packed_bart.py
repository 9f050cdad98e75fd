"""BART's layers over sequences that lie end to end, so that no matrix multiplies padding.

These call the modules of transformers' own model, which is how ZeRO 3 knows what to fetch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from thenwhat.models.dropout import dropout
from thenwhat.tensors import joined

# Called with one of a layer's attention modules, and the states that attend.
Attend = Callable[[Any, Tensor], Tensor]


@dataclass(frozen=True)
class Packed:
    """Only attention needs a table, with a line for each sequence."""

    tokens: Tensor
    positions: Tensor
    is_token: Tensor  # for each cell of the table
    token_in_cell: Tensor  # any token, in a cell that is padding
    cell_of_token: Tensor

    @classmethod
    def of(cls, sequences: Sequence[Sequence[int]]) -> Self:
        lengths = np.fromiter(map(len, sequences), np.int64)
        is_token = np.arange(lengths.max()) < lengths[:, None]
        places = is_token.nonzero()[1], is_token, is_token.cumsum() - 1, np.flatnonzero(is_token)
        return cls(joined(sequences), *map(torch.as_tensor, places))

    def to(self, device: torch.device) -> Self:
        return type(self)(*(tensor.to(device) for tensor in vars(self).values()))

    def table(self, states: Tensor, heads: int) -> Tensor:
        cells = states.index_select(0, self.token_in_cell)
        return cells.view(*self.is_token.shape, heads, -1).transpose(1, 2)


def attend_within(attention: Any, states: Tensor, *, packed: Packed, causal: bool) -> Tensor:
    return attend_across(attention, states, packed=packed, to=(states, packed), causal=causal)


def attend_across(
    attention: Any, states: Tensor, *, packed: Packed, to: tuple[Tensor, Packed], causal: bool
) -> Tensor:
    seen, layout = to
    queries = packed.table(attention.q_proj(states), attention.num_heads)
    keys = layout.table(attention.k_proj(seen), attention.num_heads)
    values = layout.table(attention.v_proj(seen), attention.num_heads)
    share = attention.dropout if attention.training else 0.0
    # Padding comes last, so a causal token never sees it.
    mask = None if causal else layout.is_token[:, None, None]
    if share and states.is_cpu:
        # PyTorch has no fused kernel for this, and its plain one draws a slow mask.
        scores = (queries * attention.scaling) @ keys.mT
        visible = torch.ones(scores.shape[2:], dtype=torch.bool).tril() if mask is None else mask
        chances = scores.masked_fill_(~visible, -torch.inf).softmax(dim=-1)
        mixed = dropout(chances, share, training=True) @ values
    else:
        mixed = scaled_dot_product_attention(queries, keys, values, mask, share, causal)
    cells = mixed.transpose(1, 2).reshape(-1, states.shape[1])
    return attention.out_proj(cells.index_select(0, packed.cell_of_token))


def first_states(stack: Any, embedded: Tensor, positions: Tensor) -> Tensor:
    """What the first layer of the encoder or the decoder is given."""
    states = embedded + stack.embed_positions(None, position_ids=positions)[0]
    return dropout(stack.layernorm_embedding(states), stack.dropout, stack.training)


def run_layer(layer: Any, states: Tensor, own: Attend, source: Attend | None = None) -> Tensor:
    drop = partial(dropout, training=layer.training)
    states = layer.self_attn_layer_norm(states + drop(own(layer.self_attn, states), layer.dropout))
    if source:
        attended = drop(source(layer.encoder_attn, states), layer.dropout)
        states = layer.encoder_attn_layer_norm(states + attended)
    widened = drop(layer.activation_fn(layer.fc1(states)), layer.activation_dropout)
    return layer.final_layer_norm(states + drop(layer.fc2(widened), layer.dropout))


def encoder_layer(layer: Any, states: Tensor, source: Packed) -> Tensor:
    return run_layer(layer, states, partial(attend_within, packed=source, causal=False))


def decoder_layer(
    layer: Any, states: Tensor, encoded: Tensor, target: Packed, source: Packed
) -> Tensor:
    own = partial(attend_within, packed=target, causal=True)
    across = partial(attend_across, packed=target, to=(encoded, source), causal=False)
    return run_layer(layer, states, own, across)
