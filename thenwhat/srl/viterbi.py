"""The likeliest valid BIO tags, for many verbs at once."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray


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
