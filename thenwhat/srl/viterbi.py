"""The likeliest valid BIO tags, for many verbs at once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def best_tags(
    scores: NDArray[np.float32], lengths: Sequence[int], verbs: Sequence[int], tags: Sequence[str]
) -> list[list[str]]:
    """Decode `scores[row, word, tag]`, where `tags` is O and then each role's B and I in turn.

    An I follows only its own B or I, and the verb, and no other word, is B-V.
    """
    rows, verb_tag = np.arange(len(scores)), tags.index("B-V")
    scores = scores.copy()
    scores[:, :, verb_tag] = -np.inf
    scores[rows, verbs] = -np.inf
    scores[rows, verbs, verb_tag] = 0
    scores[:, 0, 2::2] = -np.inf

    inside = np.arange(2, len(tags), 2)
    previous = np.zeros(scores.shape, dtype=np.int64)
    for word in range(1, scores.shape[1]):
        before = scores[:, word - 1]
        previous[:, word] = before.argmax(axis=1, keepdims=True)
        previous[:, word, inside] = inside - (before[:, inside - 1] > before[:, inside])
        scores[:, word] += np.take_along_axis(before, previous[:, word], axis=1)

    decoded = []
    for row, length in enumerate(lengths):
        path = [scores[row, length - 1].argmax()]
        for word in range(length - 1, 0, -1):
            path.append(previous[row, word, path[-1]])
        decoded.append([tags[tag] for tag in reversed(path)])
    return decoded
