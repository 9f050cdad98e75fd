"""BART's decoder over a growing tree of outputs, which share one input and their common prefixes.

All branches lie side by side in one sequence, and a mask lets each token see only its own
ancestors. So there is no padding, and nothing is computed twice.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import BartForConditionalGeneration


class Prefix(NamedTuple):
    slots: Tensor  # where its tokens are in the cache
    log_probability: float
    next_token: Tensor  # log-probabilities


class PrefixTree:
    def __init__(self, bart: BartForConditionalGeneration, source: Sequence[int]) -> None:
        self._bart = bart
        self._decoder: Any = bart.model.decoder
        encoded = bart.model.encoder(input_ids=torch.tensor([source])).last_hidden_state[0]
        self._source = [_keys_values(layer.encoder_attn, encoded) for layer in self._decoder.layers]
        self._cache = [keys_values[:, :, :0] for keys_values in self._source]

    def root(self, opening: Sequence[int]) -> Prefix:
        """The prefix of tokens that every output starts with."""
        certain = torch.zeros(self._bart.config.vocab_size)
        empty = Prefix(torch.zeros(0, dtype=torch.long), 0.0, certain)
        [root] = self.extend([(empty, opening)])
        return root._replace(log_probability=0.0)

    def extend(self, branches: Sequence[tuple[Prefix, Sequence[int]]]) -> list[Prefix]:
        """Add tokens to prefixes, in one pass. Only the prefixes returned can be extended next."""
        kept = torch.cat([prefix.slots for prefix, _ in branches]).unique()
        tokens = torch.tensor([token for _, added in branches for token in added])
        rows = torch.arange(len(tokens)).split([len(added) for _, added in branches])
        visible = torch.zeros(len(tokens), len(kept) + len(tokens), dtype=torch.bool)
        slots = []
        for (prefix, _), own in zip(branches, rows, strict=True):
            slots.append(torch.cat([torch.searchsorted(kept, prefix.slots), len(kept) + own]))
            visible[own[:, None], slots[-1]] = True
        visible = visible.tril(diagonal=len(kept))

        predicted = self._decode(tokens, visible, kept)
        extended = []
        for (prefix, added), own, own_slots in zip(branches, rows, slots, strict=True):
            gain = prefix.next_token[added[0]] + predicted[own[:-1], tokens[own[1:]]].sum()
            total = prefix.log_probability + gain.item()
            extended.append(Prefix(own_slots, total, predicted[own[-1]]))
        return extended

    def _decode(self, tokens: Tensor, visible: Tensor, kept: Tensor) -> Tensor:
        positions = self._decoder.embed_positions
        position_states = positions.weight[visible.sum(dim=1) - 1 + positions.offset]
        states = self._decoder.embed_tokens(tokens) + position_states
        states = self._decoder.layernorm_embedding(states)
        for number, layer in enumerate(self._decoder.layers):
            new = _keys_values(layer.self_attn, states)
            cache = self._cache[number] = torch.cat([self._cache[number][:, :, kept], new], dim=2)
            attended = _attend(layer.self_attn, states, cache, visible)
            states = layer.self_attn_layer_norm(states + attended)
            attended = _attend(layer.encoder_attn, states, self._source[number], None)
            states = layer.encoder_attn_layer_norm(states + attended)
            widened = layer.activation_fn(layer.fc1(states))
            states = layer.final_layer_norm(states + layer.fc2(widened))
        return (self._bart.lm_head(states) + self._bart.final_logits_bias).log_softmax(dim=-1)


def _heads(attention: Any, states: Tensor) -> Tensor:
    return states.view(len(states), attention.num_heads, -1).transpose(0, 1)


def _keys_values(attention: Any, states: Tensor) -> Tensor:
    projections = (attention.k_proj, attention.v_proj)
    return torch.stack([_heads(attention, project(states)) for project in projections])


def _attend(attention: Any, states: Tensor, keys_values: Tensor, visible: Tensor | None) -> Tensor:
    queries = _heads(attention, attention.q_proj(states))[None]
    mixed = scaled_dot_product_attention(queries, keys_values[:1], keys_values[1:], visible)
    return attention.out_proj(mixed[0].transpose(0, 1).flatten(1))
