"""The forward pass of `Head` without padding, which `nn.LSTM` can neither skip nor run in integers.

There is a row for each verb and each word of its sentence. All first words come first, then all
second words, and so on, with the longest sentences in front: a step of the LSTM is then a slice.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import layer_norm, linear

from thenwhat.srl.encoder import MakeLinear

_WAYS = ("rightward", "leftward")


class Verbs(NamedTuple):
    """Of each verb: where its sentence starts among the states, its length, and its own place."""

    starts: NDArray[np.int64]
    lengths: NDArray[np.int64]
    places: NDArray[np.int64]


class _BiLstm:
    def __init__(self, name: str, weights: Mapping[str, Tensor], make_linear: MakeLinear) -> None:
        def part(way: str, kind: str) -> Tensor:
            # tanh(x) is 2 sigmoid(2x) - 1, so that one sigmoid serves all four gates.
            into, forget, cell, out = weights[f"{name}.{way}.{kind}_l0"].chunk(4)
            return torch.cat([into, forget, 2 * cell, out])

        self._inputs = [
            make_linear(
                f"{name}.{way}", part(way, "weight_ih"), part(way, "bias_ih") + part(way, "bias_hh")
            )
            for way in _WAYS
        ]
        self._recurrent = [part(way, "weight_hh").T.contiguous() for way in _WAYS]
        self._norm = _norm(f"{name}.norm", weights)

    def __call__(self, states: Tensor, mirrored: Tensor, sizes: list[int]) -> Tensor:
        rightward = self._run(0, states, sizes)
        leftward = self._run(1, states.index_select(0, mirrored), sizes).index_select(0, mirrored)
        return self._norm(torch.cat([rightward, leftward], dim=1).add_(states))

    def _run(self, way: int, states: Tensor, sizes: list[int]) -> Tensor:
        recurrent = self._recurrent[way]
        outputs = states.new_empty(len(states), len(recurrent))
        cell, last = states.new_zeros(sizes[0], len(recurrent)), None
        steps = zip(self._inputs[way](states).split(sizes), outputs.split(sizes), strict=True)
        for gates, output in steps:
            if last is not None:
                gates.addmm_(last[: len(gates)], recurrent)
            into, forget, candidate, out = gates.sigmoid_().chunk(4, dim=1)
            cell = cell[: len(gates)].mul_(forget).addcmul_(into, candidate, value=2).sub_(into)
            last = torch.addcmul(-out, out, (2 * cell).sigmoid_(), value=2, out=output)
        return outputs


class PackedHead:
    """`weights` are those of a `Head`."""

    def __init__(self, layers: int, weights: Mapping[str, Tensor], make_linear: MakeLinear) -> None:
        def dense(name: str) -> Callable[[Tensor], Tensor]:
            return lambda x: linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

        self.kind_logits, self._tag_logits = dense("kind_logits"), dense("tag_logits")
        self._as_word, self._as_verb = dense("as_word"), dense("as_verb")
        self._distance = weights["distance.weight"]
        self._norm = _norm("norm", weights)
        self._layers = [_BiLstm(f"layers.{at}", weights, make_linear) for at in range(layers)]

    def roles(self, states: Tensor, verbs: Verbs) -> Tensor:
        """Tag logits by verb and word. `states` has the words of all sentences, end to end."""

        def pick(table: Tensor, rows: NDArray[np.int64]) -> Tensor:
            return table.index_select(0, torch.as_tensor(rows, device=states.device))

        longest_first = np.argsort(-verbs.lengths, kind="stable")
        word, rank = np.nonzero(
            np.arange(verbs.lengths.max())[:, None] < verbs.lengths[longest_first]
        )
        verb, sizes = longest_first[rank], np.bincount(word)
        step_starts = sizes.cumsum() - sizes
        mirrored = step_starts[verbs.lengths[verb] - 1 - word] + rank

        reach = len(self._distance) // 2
        offsets = (word - verbs.places[verb]).clip(-reach, reach) + reach
        of_word, word_factor = pick(self._as_word(states), verbs.starts[verb] + word).chunk(2, 1)
        verb_states = pick(states, verbs.starts + verbs.places)
        of_verb, verb_factor = pick(self._as_verb(verb_states), verb).chunk(2, 1)
        mixed = pick(self._distance, offsets).add_(of_word).add_(of_verb)
        mixed = self._norm(mixed.addcmul_(word_factor, verb_factor))
        for layer in self._layers:
            mixed = layer(mixed, torch.as_tensor(mirrored, device=states.device), sizes.tolist())

        rows = np.zeros((len(verbs.lengths), len(sizes)), np.int64)
        rows[verb, word] = np.arange(len(word))
        return pick(self._tag_logits(mixed), rows.ravel()).unflatten(0, rows.shape)


def _norm(name: str, weights: Mapping[str, Tensor]) -> Callable[[Tensor], Tensor]:
    weight, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
    return lambda x: layer_norm(x, weight.shape, weight, bias)
