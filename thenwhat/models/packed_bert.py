"""BERT's state at each event's tag, with no padding. Its layers are those of BART's encoder."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from thenwhat.models.dropout import dropout
from thenwhat.models.packed_bart import Packed, attend_across, run_layer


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
