"""BERT's forward pass in NumPy, since importing torch takes longer than a hundred answers."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


class SmallEncoder:
    """`config` and the names of `weights` are those of transformers."""

    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Floats]) -> None:
        self._weights, self._heads = weights, config["num_attention_heads"]
        self._epsilon = config["layer_norm_eps"]
        self._layers = [f"encoder.layer.{at}" for at in range(config["num_hidden_layers"])]

    def __call__(self, lines: Sequence[Sequence[int]]) -> list[Floats]:
        """The states of each line's tokens. The lines lie end to end, with no padding."""
        words, positions, types = (
            self._weights[f"embeddings.{kind}_embeddings.weight"]
            for kind in ("word", "position", "token_type")
        )
        states = np.concatenate([words[[*line]] + positions[: len(line)] for line in lines])
        states = self._norm("embeddings", states + types[0])
        rows = [slice(*ends) for ends in pairwise(accumulate(map(len, lines), initial=0))]
        for layer in self._layers:
            parts = ("query", "key", "value")
            by_part = [self._dense(f"{layer}.attention.self.{part}", states) for part in parts]
            mixed = np.concatenate([self._attend(*(one[at] for one in by_part)) for at in rows])
            states = self._added(f"{layer}.attention.output", mixed, states)
            widened = _gelu(self._dense(f"{layer}.intermediate.dense", states))
            states = self._added(f"{layer}.output", widened, states)
        return [states[at] for at in rows]

    def _attend(self, *query_key_value: Floats) -> Floats:
        queries, keys, values = (
            one.reshape(len(one), self._heads, -1).swapaxes(0, 1) for one in query_key_value
        )
        scores = queries @ keys.mT * queries.shape[-1] ** -0.5
        odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed = odds @ values / odds.sum(axis=-1, keepdims=True)
        return mixed.swapaxes(0, 1).reshape(query_key_value[0].shape)

    def _added(self, name: str, inputs: Floats, states: Floats) -> Floats:
        return self._norm(name, self._dense(f"{name}.dense", inputs) + states)

    def _dense(self, name: str, inputs: Floats) -> Floats:
        outputs = inputs @ self._weights[f"{name}.weight"].T
        outputs += self._weights[f"{name}.bias"]
        return outputs

    def _norm(self, name: str, states: Floats) -> Floats:
        states = states - states.mean(axis=1, keepdims=True)
        states /= np.sqrt(np.square(states).mean(axis=1, keepdims=True) + self._epsilon)
        states *= self._weights[f"{name}.LayerNorm.weight"]
        return states + self._weights[f"{name}.LayerNorm.bias"]


def _gelu(inputs: Floats) -> Floats:
    """By its tanh approximation, as NumPy has no erf. In place, which halves the time."""
    gates = np.square(inputs)
    gates *= 0.0356774
    gates += 0.7978846
    gates *= inputs
    np.tanh(gates, out=gates)
    gates += 1
    gates *= inputs
    gates *= 0.5
    return gates
