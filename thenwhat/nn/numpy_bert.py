"""BERT's forward pass in NumPy, since importing torch takes longer than a hundred answers."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


class NumpyBert:
    """A BERT encoder, from transformers' config and parameter names."""

    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Floats]) -> None:
        self._weights = weights
        self._num_heads = config["num_attention_heads"]
        self._epsilon = config["layer_norm_eps"]
        self._layers = [f"encoder.layer.{i}" for i in range(config["num_hidden_layers"])]

    def __call__(
        self, sequences: Sequence[Sequence[int]], group_lengths: Sequence[int] = ()
    ) -> list[Floats]:
        """The last hidden states of each sequence. The batch is packed, with no padding.

        With the number of tokens in each group of sequences, it is `packed.late_fusion_states`.
        """
        words, positions, types = (
            self._weights[f"embeddings.{kind}_embeddings.weight"]
            for kind in ("word", "position", "token_type")
        )
        states = np.concatenate([words[list(ids)] + positions[: len(ids)] for ids in sequences])
        states = self._layer_norm("embeddings", states + types[0])
        sequence_rows = _slices(map(len, sequences))
        group_rows = _slices(group_lengths) or sequence_rows
        for depth, layer in enumerate(self._layers):
            slices = sequence_rows if depth < len(self._layers) // 2 else group_rows
            queries, keys, values = (
                self._dense(f"{layer}.attention.self.{name}", states)
                for name in ("query", "key", "value")
            )
            attended = [self._attend(queries[rows], keys[rows], values[rows]) for rows in slices]
            states = self._add_norm(f"{layer}.attention.output", np.concatenate(attended), states)
            hidden = _gelu(self._dense(f"{layer}.intermediate.dense", states))
            states = self._add_norm(f"{layer}.output", hidden, states)
        return [states[rows] for rows in sequence_rows]

    def _attend(self, queries: Floats, keys: Floats, values: Floats) -> Floats:
        shape = queries.shape
        queries, keys, values = (
            rows.reshape(len(rows), self._num_heads, -1).swapaxes(0, 1)
            for rows in (queries, keys, values)
        )
        scores = queries @ keys.mT * queries.shape[-1] ** -0.5
        weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
        attended = weights @ values / weights.sum(axis=-1, keepdims=True)
        return attended.swapaxes(0, 1).reshape(shape)

    def _add_norm(self, name: str, inputs: Floats, residual: Floats) -> Floats:
        return self._layer_norm(name, self._dense(f"{name}.dense", inputs) + residual)

    def _dense(self, name: str, inputs: Floats) -> Floats:
        outputs = inputs @ self._weights[f"{name}.weight"].T
        outputs += self._weights[f"{name}.bias"]
        return outputs

    def _layer_norm(self, name: str, states: Floats) -> Floats:
        states = normalize(states, self._epsilon)
        states *= self._weights[f"{name}.LayerNorm.weight"]
        return states + self._weights[f"{name}.LayerNorm.bias"]


def normalize(states: Floats, epsilon: float = 1e-5) -> Floats:
    """Layer normalization with no weights, and by default with PyTorch's epsilon."""
    states = states - states.mean(axis=1, keepdims=True)
    states /= np.sqrt(np.square(states).mean(axis=1, keepdims=True) + epsilon)
    return states


def _slices(lengths: Iterable[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(lengths, initial=0))]


def _gelu(inputs: Floats) -> Floats:
    """The tanh approximation, as NumPy has no erf. Working in place halves the time."""
    gates = np.square(inputs)
    gates *= 0.0356774
    gates += 0.7978846
    gates *= inputs
    np.tanh(gates, out=gates)
    gates += 1
    gates *= inputs
    gates *= 0.5
    return gates
