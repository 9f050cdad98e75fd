"""The tagger's head: a small BiLSTM for each verb over the shared encoder states, and Viterbi.

`Head` is the module that trains, and `PackedHead` runs its weights for inference.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import layer_norm, linear

from thenwhat.srl.frames import WordKind
from thenwhat.srl.tagger.encoder import LinearFactory

_MAX_DISTANCE = 16
# The LSTMs' names in saved weights: forward, then backward.
_DIRECTIONS = ("rightward", "leftward")


class BiLstm(nn.Module):
    """A residual BiLSTM that ignores padding without packing, which is slow on a CPU."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(width, width // 2, batch_first=True)
        self.leftward = nn.LSTM(width, width // 2, batch_first=True)
        self.norm = nn.LayerNorm(width)

    def forward(self, states: Tensor, mirrored: Tensor) -> Tensor:
        def mirror(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, mirrored).view(values.shape)

        rightward, _ = self.rightward(states)
        leftward, _ = self.leftward(mirror(states))
        return self.norm(states + torch.cat([rightward, mirror(leftward)], dim=-1))


class Head(nn.Module):
    """Predicts each word's kind, and each word's BIO tag for a given verb."""

    def __init__(
        self, hidden: int, tag_count: int, width: int, layers: int, kind_count: int = len(WordKind)
    ) -> None:
        super().__init__()
        self.kind_logits = nn.Linear(hidden, kind_count)
        self.as_word = nn.Linear(hidden, 2 * width)
        self.as_verb = nn.Linear(hidden, 2 * width)
        self.distance = nn.Embedding(2 * _MAX_DISTANCE + 1, width)
        self.norm = nn.LayerNorm(width)
        self.layers = nn.ModuleList(BiLstm(width) for _ in range(layers))
        self.tag_logits = nn.Linear(width, tag_count)
        nn.init.normal_(self.distance.weight, std=0.3)

    def roles(self, states: Tensor, lengths: Tensor, sentences: Tensor, verbs: Tensor) -> Tensor:
        """Tag logits for each (sentence, verb) pair and each word of that sentence."""
        width = states.shape[1]
        positions = torch.arange(width, device=states.device)
        word, word_factor = self.as_word(states).index_select(0, sentences).chunk(2, dim=-1)
        verb, verb_factor = self.as_verb(states[sentences, verbs])[:, None].chunk(2, dim=-1)
        offsets = (positions - verbs[:, None]).clamp(-_MAX_DISTANCE, _MAX_DISTANCE)
        distance = self.distance(offsets + _MAX_DISTANCE)
        mixed = self.norm(word + verb + word_factor * verb_factor + distance)

        row_starts = width * torch.arange(len(verbs), device=states.device)[:, None]
        mirrored = row_starts + (lengths[sentences, None] - 1 - positions) % width
        for layer in self.layers:
            mixed = layer(mixed, mirrored.flatten())
        return self.tag_logits(mixed)


class Verbs(NamedTuple):
    """For each verb: its sentence's first row among the states, its length, and its position."""

    starts: NDArray[np.int64]
    lengths: NDArray[np.int64]
    positions: NDArray[np.int64]


class _PackedBiLstm:
    def __init__(
        self, name: str, weights: Mapping[str, Tensor], make_linear: LinearFactory
    ) -> None:
        def gate_weights(direction: str, parameter: str) -> Tensor:
            # tanh(x) is 2 sigmoid(2x) - 1, so that one sigmoid serves all four gates.
            stacked = weights[f"{name}.{direction}.{parameter}_l0"]
            input_gate, forget_gate, cell, output_gate = stacked.chunk(4)
            return torch.cat([input_gate, forget_gate, 2 * cell, output_gate])

        self._inputs = [
            make_linear(
                f"{name}.{direction}",
                gate_weights(direction, "weight_ih"),
                gate_weights(direction, "bias_ih") + gate_weights(direction, "bias_hh"),
            )
            for direction in _DIRECTIONS
        ]
        self._recurrent = [
            gate_weights(direction, "weight_hh").T.contiguous() for direction in _DIRECTIONS
        ]
        self._norm = _norm(f"{name}.norm", weights)

    def __call__(self, states: Tensor, mirrored: Tensor, sizes: list[int]) -> Tensor:
        forward = self._run(0, states, sizes)
        backward = self._run(1, states.index_select(0, mirrored), sizes).index_select(0, mirrored)
        return self._norm(torch.cat([forward, backward], dim=1).add_(states))

    def _run(self, direction: int, states: Tensor, sizes: list[int]) -> Tensor:
        recurrent = self._recurrent[direction]
        outputs = states.new_empty(len(states), len(recurrent))
        cell, hidden = states.new_zeros(sizes[0], len(recurrent)), None
        steps = zip(self._inputs[direction](states).split(sizes), outputs.split(sizes), strict=True)
        for gates, output in steps:
            if hidden is not None:
                gates.addmm_(hidden[: len(gates)], recurrent)
            input_gate, forget_gate, candidate, output_gate = gates.sigmoid_().chunk(4, dim=1)
            cell = cell[: len(gates)].mul_(forget_gate)
            cell.addcmul_(input_gate, candidate, value=2).sub_(input_gate)
            hidden = torch.addcmul(
                -output_gate, output_gate, (2 * cell).sigmoid_(), value=2, out=output
            )
        return outputs


class PackedHead:
    """`Head`'s forward pass without padding, which `nn.LSTM` can neither skip nor run in int8.

    There is a row for each verb and each word of its sentence. All first words come first, then all
    second words, and so on, with the longest sentences in front: a step of the LSTM is then a
    slice.
    """

    def __init__(
        self, layers: int, weights: Mapping[str, Tensor], make_linear: LinearFactory
    ) -> None:
        def dense(name: str) -> Callable[[Tensor], Tensor]:
            return lambda x: linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

        self.kind_logits, self._tag_logits = dense("kind_logits"), dense("tag_logits")
        self._as_word, self._as_verb = dense("as_word"), dense("as_verb")
        self._distance = weights["distance.weight"]
        self._norm = _norm("norm", weights)
        self._layers = [_PackedBiLstm(f"layers.{i}", weights, make_linear) for i in range(layers)]

    def roles(self, states: Tensor, verbs: Verbs) -> Tensor:
        """Tag logits by verb and word. `states` has the words of all sentences, end to end."""

        def gather(table: Tensor, rows: NDArray[np.int64]) -> Tensor:
            return table.index_select(0, torch.as_tensor(rows, device=states.device))

        longest_first = np.argsort(-verbs.lengths, kind="stable")
        word, rank = np.nonzero(
            np.arange(verbs.lengths.max())[:, None] < verbs.lengths[longest_first]
        )
        verb, sizes = longest_first[rank], np.bincount(word)
        step_starts = sizes.cumsum() - sizes
        mirrored = step_starts[verbs.lengths[verb] - 1 - word] + rank

        max_distance = len(self._distance) // 2
        offsets = (word - verbs.positions[verb]).clip(-max_distance, max_distance) + max_distance
        word_term, word_factor = gather(self._as_word(states), verbs.starts[verb] + word).chunk(
            2, 1
        )
        verb_states = gather(states, verbs.starts + verbs.positions)
        verb_term, verb_factor = gather(self._as_verb(verb_states), verb).chunk(2, 1)
        mixed = gather(self._distance, offsets).add_(word_term).add_(verb_term)
        mixed = self._norm(mixed.addcmul_(word_factor, verb_factor))
        for layer in self._layers:
            mixed = layer(mixed, torch.as_tensor(mirrored, device=states.device), sizes.tolist())

        rows = np.zeros((len(verbs.lengths), len(sizes)), np.int64)
        rows[verb, word] = np.arange(len(word))
        return gather(self._tag_logits(mixed), rows.ravel()).unflatten(0, rows.shape)


def _norm(name: str, weights: Mapping[str, Tensor]) -> Callable[[Tensor], Tensor]:
    weight, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
    return lambda x: layer_norm(x, weight.shape, weight, bias)


def best_paths(
    scores: torch.Tensor, lengths: Sequence[int], verbs: Sequence[int], tags: Sequence[str]
) -> NDArray[np.int64]:
    """The likeliest valid BIO tags under `scores[row, word, tag]`, for many verbs at once.

    `tags` is O and then each role's B and I in turn. An I follows only its own B or I, and the
    verb, and no other word, is B-V.
    """
    rows, verb_tag = list(range(len(scores))), tags.index("B-V")
    scores = scores.clone()
    scores[:, :, verb_tag] = -torch.inf
    scores[rows, list(verbs)] = -torch.inf
    scores[rows, list(verbs), verb_tag] = 0
    scores[:, 0, 2::2] = -torch.inf

    # Each word's own best tag mostly makes a valid path already, and none can beat that.
    paths = scores.max(dim=-1).indices.numpy(force=True)
    ends = np.array(lengths)
    before, after = paths[:, :-1], paths[:, 1:]
    is_invalid = (after > 0) & (after % 2 == 0) & (before != after) & (before != after - 1)
    invalid_rows = np.flatnonzero(
        (is_invalid & (np.arange(1, paths.shape[1]) < ends[:, None])).any(axis=1)
    )
    if invalid_rows.size:
        paths[invalid_rows] = _viterbi(scores[invalid_rows].numpy(force=True), ends[invalid_rows])
    return paths


def _viterbi(scores: NDArray[np.float32], lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """The best valid paths. Overwrites each score with that of the best path that ends there."""
    for word in range(1, scores.shape[1]):
        before = scores[:, word - 1]
        reachable = np.repeat(before.max(axis=1, keepdims=True), before.shape[1], axis=1)
        reachable[:, 2::2] = np.maximum(before[:, 1::2], before[:, 2::2])
        scores[:, word] += reachable

    rows, paths = np.arange(len(scores)), scores.argmax(axis=2)
    for word in range(scores.shape[1] - 1, 0, -1):
        tag, before = paths[:, word], scores[:, word - 1]
        inside = (tag > 0) & (tag % 2 == 0) & (word < lengths)
        previous_tag = tag - (before[rows, tag - 1] > before[rows, tag])
        paths[inside, word - 1] = previous_tag[inside]
    return paths
