"""AllenNLP's decoding, down to its rounding, so that close calls fall the same way."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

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
