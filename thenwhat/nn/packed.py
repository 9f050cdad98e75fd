"""BART's layers over sequences that lie end to end, so that no matrix multiplies padding.

These call the modules of transformers' own model, which is how ZeRO 3 knows what to fetch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from torch.utils.checkpoint import checkpoint

from thenwhat.nn.tensors import joined

# MERGED Dropout that is cheap on a CPU, where PyTorch may draw its mask one number at a time.
_LEVELS = 2**16


def dropout(states: Tensor, share: float, training: bool) -> Tensor:
    if not (training and share and states.is_cpu):
        return torch.nn.functional.dropout(states, share, training)
    # Seeded by PyTorch's generator, which a resumed step and a recomputed layer both set.
    bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(states.numel() // 4 + 1)
    dropped = min(round(share * _LEVELS), _LEVELS - 1)
    kept = bits.view(np.uint16)[: states.numel()] >= dropped
    mask = np.multiply(kept, _LEVELS / (_LEVELS - dropped), dtype=np.float32)
    return states * torch.from_numpy(mask).view(states.shape).to(states.dtype)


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


# MERGED BERT's state at each event's tag, with no padding. Its layers are those of BART's encoder.
def tag_rows(sequences: Sequence[Sequence[int]], tag: int) -> list[list[int]]:
    """Where each sequence's tags are, once the sequences lie end to end."""
    starts = accumulate(map(len, sequences), initial=0)
    return [
        [at for at, token in enumerate(sequence, start) if token == tag]
        for start, sequence in zip(starts, sequences, strict=False)
    ]


def first_position(bert: Any) -> int:
    """RoBERTa is BERT but for this: it counts from after its padding token."""
    return bert.config.pad_token_id + 1 if bert.config.model_type == "roberta" else 0


def states_at(bert: Any, source: Packed, wanted: Packed, recomputes: bool = False) -> Tensor:
    """The tokens of `wanted` are rows of `source`. The result is a table laid out as it is."""
    parts, positions = bert.embeddings, source.positions + first_position(bert)
    states = parts.word_embeddings(source.tokens) + parts.position_embeddings(positions)
    states = parts.LayerNorm(states + parts.token_type_embeddings(source.tokens.new_zeros(1)))
    states = dropout(states, parts.dropout.p, parts.training)
    run = _recomputed_layer if recomputes else _layer
    *lower, top = bert.encoder.layer
    for layer in lower:
        states = run(layer, states, source, source)
    # Nothing reads the top layer's other states.
    states = run(top, states, source, wanted)
    return torch.unflatten(states[wanted.token_in_cell], 0, wanted.is_token.shape)


def _recomputed_layer(layer: Any, states: Tensor, source: Packed, wanted: Packed) -> Tensor:
    if not any(one.requires_grad for one in layer.parameters()):
        return _layer(layer, states, source, wanted)
    # Or a layer above frozen ones would get no gradient.
    return checkpoint(_layer, layer, states.requires_grad_(), source, wanted, use_reentrant=True)


def _layer(layer: Any, states: Tensor, source: Packed, wanted: Packed) -> Tensor:
    attend = partial(attend_across, packed=wanted, to=(states, source), causal=False)
    own = states if wanted is source else states[wanted.tokens]
    return run_layer(_by_barts_names(layer), own, attend)


def _by_barts_names(layer: Any) -> SimpleNamespace:
    heads, after_heads = layer.attention.self, layer.attention.output
    attention = SimpleNamespace(
        q_proj=heads.query,
        k_proj=heads.key,
        v_proj=heads.value,
        out_proj=after_heads.dense,
        num_heads=heads.num_attention_heads,
        scaling=heads.attention_head_size**-0.5,
        dropout=heads.dropout.p,
        training=layer.training,
    )
    return SimpleNamespace(
        self_attn=attention,
        self_attn_layer_norm=after_heads.LayerNorm,
        fc1=layer.intermediate.dense,
        activation_fn=layer.intermediate.intermediate_act_fn,
        fc2=layer.output.dense,
        final_layer_norm=layer.output.LayerNorm,
        dropout=layer.output.dropout.p,
        activation_dropout=0.0,
        training=layer.training,
    )
