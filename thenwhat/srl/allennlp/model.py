"""Run an archive's model on current PyTorch, without AllenNLP."""

from collections.abc import Sequence
from itertools import accumulate, chain

import numpy as np
import torch
from numpy.typing import NDArray

from thenwhat.nn.tensors import padded
from thenwhat.srl.allennlp.archive import Archive
from thenwhat.srl.allennlp.labeller import ArchiveTokenizer, Predicate
from thenwhat.srl.allennlp.network import Network, load_weights

# AllenNLP's paths start from this score, where a float32 tells apart only steps of 1/128.
_START_SCORE = np.float32(100_000)


class SrlBert:
    """Tags predicates' arguments as AllenNLP's `srl_bert` does."""

    def __init__(self, archive: Archive, device: str | None = None) -> None:
        self._labels, self._tokenizer = archive.labels, ArchiveTokenizer(archive)
        self._device = device or ("cuda" if torch.cuda.is_available() else "cpu")
        weights = load_weights(archive)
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
        """The token ids, which of them are the verb's, and where each word starts."""
        words = [self._tokenizer.encode(word) for word in predicate.words]
        is_verb = [int(i == predicate.verb) for i, word in enumerate(words) for _ in word]
        return (
            [self._tokenizer.cls_id, *chain(*words), self._tokenizer.sep_id],
            [0, *is_verb, 0],
            list(accumulate(map(len, words[:-1]), initial=1)),
        )


def best_paths(
    probabilities: NDArray[np.float32], lengths: Sequence[int], labels: Sequence[str]
) -> list[list[int]]:
    """The valid BIO paths through `[row, token, label]` with the greatest sums, not products.

    This is AllenNLP's decoding, down to its rounding, so that close calls fall the same way.
    """
    inside = np.flatnonzero([label.startswith("I-") for label in labels])
    begin = [_begin_index(labels, i) for i in inside.tolist()]
    # Of two equal scores, the earlier label's wins.
    earlier, later = np.minimum(begin, inside), np.maximum(begin, inside)

    scores = probabilities.copy()
    scores[:, 0] += _START_SCORE
    scores[:, 0, inside] = -np.inf
    previous = np.zeros(scores.shape, dtype=np.int64)
    for token in range(1, scores.shape[1]):
        before = scores[:, token - 1]
        previous[:, token] = before.argmax(axis=1, keepdims=True)
        if inside.size:
            second_wins = before[:, later] > before[:, earlier]
            previous[:, token, inside] = np.where(second_wins, later, earlier)
        scores[:, token] += np.take_along_axis(before, previous[:, token], axis=1)

    paths = []
    for row, length in enumerate(lengths):
        path = [int(scores[row, length - 1].argmax())]
        for token in range(length - 1, 0, -1):
            path.append(int(previous[row, token, path[-1]]))
        paths.append(path[::-1])
    return paths


def _begin_index(labels: Sequence[str], inside: int) -> int:
    """The B label of an I label. One with no B follows only itself, so is never reached."""
    begin = f"B{labels[inside][1:]}"
    return labels.index(begin) if begin in labels else inside
