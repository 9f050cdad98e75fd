"""Run BART and BERT on packed sequences, so that no linear layer multiplies padding.

The functions call the modules of transformers' own models, which is how ZeRO 3 knows which
parameters to gather.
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

from thenwhat.nn.tensors import concatenated

# Called with one of a layer's attention modules, and the states to take the queries from.
Attend = Callable[[Any, Tensor], Tensor]

_DROPOUT_LEVELS = 2**16


@dataclass(frozen=True)
class Packed:
    """A batch of sequences laid end to end, with the indices to pad it for attention."""

    tokens: Tensor
    positions: Tensor
    mask: Tensor  # of the padded batch: false where it is padding
    pad_index: Tensor  # the token for each cell of the padded batch; any token for padding
    unpad_index: Tensor  # the cell of each token

    @classmethod
    def of(cls, sequences: Sequence[Sequence[int]]) -> Self:
        lengths = np.fromiter(map(len, sequences), np.int64)
        mask = np.arange(lengths.max()) < lengths[:, None]
        layout = mask.nonzero()[1], mask, mask.cumsum() - 1, np.flatnonzero(mask)
        return cls(concatenated(sequences), *map(torch.as_tensor, layout))

    def to(self, device: torch.device) -> Self:
        return type(self)(*(tensor.to(device) for tensor in vars(self).values()))

    def pad(self, states: Tensor) -> Tensor:
        """Packed states as (batch, length, width)."""
        return torch.unflatten(states.index_select(0, self.pad_index), 0, self.mask.shape)

    def split_heads(self, states: Tensor, num_heads: int) -> Tensor:
        """Packed states as (batch, heads, length, head width)."""
        return torch.unflatten(self.pad(states), 2, (num_heads, -1)).transpose(1, 2)


def dropout(states: Tensor, p: float, training: bool) -> Tensor:
    """Dropout that is fast on a CPU, where PyTorch may draw its mask one number at a time."""
    if not (training and p and states.is_cpu):
        return torch.nn.functional.dropout(states, p, training)
    # Seeded by PyTorch's generator, which a resumed step and a recomputed layer both set.
    bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(states.numel() // 4 + 1)
    threshold = min(round(p * _DROPOUT_LEVELS), _DROPOUT_LEVELS - 1)
    kept = bits.view(np.uint16)[: states.numel()] >= threshold
    mask = np.multiply(kept, _DROPOUT_LEVELS / (_DROPOUT_LEVELS - threshold), dtype=np.float32)
    return states * torch.from_numpy(mask).view(states.shape).to(states.dtype)


# BART


def add_positions(stack: Any, embedded: Tensor, positions: Tensor) -> Tensor:
    """The input to the first layer of BART's encoder or decoder."""
    states = embedded + stack.embed_positions(None, position_ids=positions)[0]
    return dropout(stack.layernorm_embedding(states), stack.dropout, stack.training)


def encoder_layer(layer: Any, states: Tensor, source: Packed) -> Tensor:
    attend = partial(_attention, packed=source, memory=(states, source), causal=False)
    return run_layer(layer, states, attend)


def decoder_layer(
    layer: Any, states: Tensor, encoded: Tensor, target: Packed, source: Packed
) -> Tensor:
    self_attend = partial(_attention, packed=target, memory=(states, target), causal=True)
    cross_attend = partial(_attention, packed=target, memory=(encoded, source), causal=False)
    return run_layer(layer, states, self_attend, cross_attend)


def run_layer(
    layer: Any, states: Tensor, self_attend: Attend, cross_attend: Attend | None = None
) -> Tensor:
    """A post-norm transformer layer with BART's module names, and the attention given."""
    drop = partial(dropout, training=layer.training)
    attended = drop(self_attend(layer.self_attn, states), layer.dropout)
    states = layer.self_attn_layer_norm(states + attended)
    if cross_attend:
        attended = drop(cross_attend(layer.encoder_attn, states), layer.dropout)
        states = layer.encoder_attn_layer_norm(states + attended)
    hidden = drop(layer.activation_fn(layer.fc1(states)), layer.activation_dropout)
    return layer.final_layer_norm(states + drop(layer.fc2(hidden), layer.dropout))


def _attention(
    module: Any, states: Tensor, *, packed: Packed, memory: tuple[Tensor, Packed], causal: bool
) -> Tensor:
    memory_states, memory_packed = memory
    queries = packed.split_heads(module.q_proj(states), module.num_heads)
    keys = memory_packed.split_heads(module.k_proj(memory_states), module.num_heads)
    values = memory_packed.split_heads(module.v_proj(memory_states), module.num_heads)
    dropout_p = module.dropout if module.training else 0.0
    # Padding comes last, so a causal token never sees it.
    mask = None if causal else memory_packed.mask[:, None, None]
    if dropout_p and states.is_cpu:
        # PyTorch has no fused kernel for this, and its plain one draws a slow mask.
        scores = (queries * module.scaling) @ keys.mT
        visible = torch.ones(scores.shape[2:], dtype=torch.bool).tril() if mask is None else mask
        probs = scores.masked_fill_(~visible, -torch.inf).softmax(dim=-1)
        attended = dropout(probs, dropout_p, training=True) @ values
    else:
        attended = scaled_dot_product_attention(queries, keys, values, mask, dropout_p, causal)
    cells = attended.transpose(1, 2).reshape(-1, states.shape[1])
    return module.out_proj(cells.index_select(0, packed.unpad_index))


# BERT and RoBERTa


def bert_states(
    bert: Any, source: Packed, selected: Packed, gradient_checkpointing: bool = False
) -> Tensor:
    """BERT's last hidden states at the rows of `source` that `selected` lists, padded as it is."""
    states = _bert_embeddings(bert, source)
    run = _checkpointed_bert_layer if gradient_checkpointing else _bert_layer
    *lower_layers, top_layer = bert.encoder.layer
    for layer in lower_layers:
        states = run(layer, states, source, source)
    # Nothing reads the top layer's other states.
    return selected.pad(run(top_layer, states, source, selected))


def late_fusion_states(
    bert: Any, source: Packed, groups: Packed, gradient_checkpointing: bool = False
) -> Tensor:
    """BERT's last hidden states, packed, with the sequences of a group joined in its upper half.

    `groups` has the same tokens as `source`. Positions start anew in each sequence, so the order
    within a group changes nothing.
    """
    states, layers = _bert_embeddings(bert, source), bert.encoder.layer
    run = _checkpointed_bert_layer if gradient_checkpointing else _bert_layer
    for depth, layer in enumerate(layers):
        layout = source if depth < len(layers) // 2 else groups
        states = run(layer, states, layout, layout)
    return states


def rows_of_token(sequences: Sequence[Sequence[int]], token_id: int) -> list[list[int]]:
    """For each sequence, the rows of the packed batch at which it has this token."""
    starts = accumulate(map(len, sequences), initial=0)
    return [
        [row for row, token in enumerate(sequence, start) if token == token_id]
        for start, sequence in zip(starts, sequences, strict=False)
    ]


def position_offset(bert: Any) -> int:
    """The first position id. RoBERTa, otherwise a BERT, counts from after its padding token."""
    return bert.config.pad_token_id + 1 if bert.config.model_type == "roberta" else 0


def _bert_embeddings(bert: Any, source: Packed) -> Tensor:
    embeddings, positions = bert.embeddings, source.positions + position_offset(bert)
    states = embeddings.word_embeddings(source.tokens) + embeddings.position_embeddings(positions)
    states = states + embeddings.token_type_embeddings(source.tokens.new_zeros(1))
    return dropout(embeddings.LayerNorm(states), embeddings.dropout.p, embeddings.training)


def _checkpointed_bert_layer(
    layer: Any, states: Tensor, source: Packed, selected: Packed
) -> Tensor:
    if not any(parameter.requires_grad for parameter in layer.parameters()):
        return _bert_layer(layer, states, source, selected)
    # Without this, a layer above frozen ones would get no gradient.
    states.requires_grad_()
    return checkpoint(_bert_layer, layer, states, source, selected, use_reentrant=True)


def _bert_layer(layer: Any, states: Tensor, source: Packed, selected: Packed) -> Tensor:
    attend = partial(_attention, packed=selected, memory=(states, source), causal=False)
    query_states = states if selected is source else states[selected.tokens]
    return run_layer(_as_bart_layer(layer), query_states, attend)


def _as_bart_layer(layer: Any) -> SimpleNamespace:
    attention, output = layer.attention.self, layer.attention.output
    return SimpleNamespace(
        self_attn=SimpleNamespace(
            q_proj=attention.query,
            k_proj=attention.key,
            v_proj=attention.value,
            out_proj=output.dense,
            num_heads=attention.num_attention_heads,
            scaling=attention.attention_head_size**-0.5,
            dropout=attention.dropout.p,
            training=layer.training,
        ),
        self_attn_layer_norm=output.LayerNorm,
        fc1=layer.intermediate.dense,
        activation_fn=layer.intermediate.intermediate_act_fn,
        fc2=layer.output.dense,
        final_layer_norm=layer.output.LayerNorm,
        dropout=layer.output.dropout.p,
        activation_dropout=0.0,
        training=layer.training,
    )
