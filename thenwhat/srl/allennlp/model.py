"""An archive's tags from current PyTorch, with no AllenNLP."""

from collections.abc import Sequence
from itertools import accumulate, chain

import numpy as np
import torch
from numpy.typing import NDArray

from thenwhat.nn.tensors import padded
from thenwhat.srl.allennlp.archive import Archive
from thenwhat.srl.allennlp.labeller import Predicate
from thenwhat.srl.allennlp.network import Network, checked_weights
from thenwhat.srl.allennlp.pieces import Pieces

# MERGED AllenNLP's decoding, down to its rounding, so that close calls fall the same way.
# AllenNLP's paths start from this score, where a float32 tells apart only steps of 1/128.
_START = np.float32(100_000)


def best_paths(
    probabilities: NDArray[np.float32], lengths: Sequence[int], labels: Sequence[str]
) -> list[list[int]]:
    """The valid BIO paths through `[row, piece, label]` with the greatest sums, not products."""
    inside = np.flatnonzero([label.startswith("I-") for label in labels])
    begin = [_begin(labels, at) for at in inside.tolist()]
    # Of two equal scores, the earlier label's wins.
    earlier, later = np.minimum(begin, inside), np.maximum(begin, inside)

    scores = probabilities.copy()
    scores[:, 0] += _START
    scores[:, 0, inside] = -np.inf
    previous = np.zeros(scores.shape, dtype=np.int64)
    for piece in range(1, scores.shape[1]):
        before = scores[:, piece - 1]
        previous[:, piece] = before.argmax(axis=1, keepdims=True)
        if inside.size:
            second_wins = before[:, later] > before[:, earlier]
            previous[:, piece, inside] = np.where(second_wins, later, earlier)
        scores[:, piece] += np.take_along_axis(before, previous[:, piece], axis=1)

    paths = []
    for row, length in enumerate(lengths):
        path = [int(scores[row, length - 1].argmax())]
        for piece in range(length - 1, 0, -1):
            path.append(int(previous[row, piece, path[-1]]))
        paths.append(path[::-1])
    return paths


def _begin(labels: Sequence[str], inside: int) -> int:
    """An I with no B follows only itself, and so is never reached."""
    begin = f"B{labels[inside][1:]}"
    return labels.index(begin) if begin in labels else inside


class SrlBert:
    def __init__(self, archive: Archive, device: str | None = None) -> None:
        self._labels, self._pieces = archive.labels, Pieces(archive)
        self._device = device or ("cuda" if torch.cuda.is_available() else "cpu")
        weights = checked_weights(archive)
        self._network = Network(archive)
        self._network.load_state_dict(weights, assign=True)
        self._network.to(self._device).eval()

    @torch.inference_mode()
    def tags(self, batch: Sequence[Predicate]) -> list[list[str]]:
        ids, is_verb, starts = zip(*map(self._encode, batch), strict=True)
        mask = [[1] * len(row) for row in ids]
        inputs = (padded(rows).to(self._device) for rows in (ids, is_verb, mask))
        probabilities = self._network(*inputs).numpy(force=True)
        paths = best_paths(probabilities, [len(row) for row in ids], self._labels)
        return [
            [self._labels[path[start]] for start in row]
            for path, row in zip(paths, starts, strict=True)
        ]

    def _encode(self, predicate: Predicate) -> tuple[list[int], list[int], list[int]]:
        """The pieces, which of them are the verb's, and where each word starts."""
        words = [self._pieces.of(word) for word in predicate.words]
        is_verb = [int(at == predicate.verb) for at, word in enumerate(words) for _ in word]
        return (
            [self._pieces.opening, *chain(*words), self._pieces.closing],
            [0, *is_verb, 0],
            list(accumulate(map(len, words[:-1]), initial=1)),
        )
