"""The tagger's head: a small BiLSTM for each verb, over states that all the verbs share."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import layer_norm, linear

from thenwhat.srl.frames import WordKind
from thenwhat.srl.tagger.encoder import MakeLinear

_MAX_DISTANCE = 16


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
    def __init__(self, hidden: int, tag_count: int, width: int, layers: int) -> None:
        super().__init__()
        self.kind_logits = nn.Linear(hidden, len(WordKind))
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


# MERGED The forward pass of `Head` without padding, which `nn.LSTM` can neither skip nor run in int
# MERGED
# MERGED There is a row for each verb and each word of its sentence. All first words come first, the
# MERGED second words, and so on, with the longest sentences in front: a step of the LSTM is then a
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


# MERGED The likeliest valid BIO tags, for many verbs at once.
def best_paths(
    scores: torch.Tensor, lengths: Sequence[int], verbs: Sequence[int], tags: Sequence[str]
) -> NDArray[np.int64]:
    """Decode `scores[row, word, tag]`, where `tags` is O and then each role's B and I in turn.

    An I follows only its own B or I, and the verb, and no other word, is B-V.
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
    stray = (after > 0) & (after % 2 == 0) & (before != after) & (before != after - 1)
    broken = np.flatnonzero((stray & (np.arange(1, paths.shape[1]) < ends[:, None])).any(axis=1))
    if broken.size:
        paths[broken] = _viterbi(scores[broken].numpy(force=True), ends[broken])
    return paths


def _viterbi(scores: NDArray[np.float32], lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each score becomes that of the best path that ends there."""
    for word in range(1, scores.shape[1]):
        before = scores[:, word - 1]
        reachable = np.repeat(before.max(axis=1, keepdims=True), before.shape[1], axis=1)
        reachable[:, 2::2] = np.maximum(before[:, 1::2], before[:, 2::2])
        scores[:, word] += reachable

    rows, paths = np.arange(len(scores)), scores.argmax(axis=2)
    for word in range(scores.shape[1] - 1, 0, -1):
        tag, before = paths[:, word], scores[:, word - 1]
        inside = (tag > 0) & (tag % 2 == 0) & (word < lengths)
        own = tag - (before[rows, tag - 1] > before[rows, tag])
        paths[inside, word - 1] = own[inside]
    return paths
