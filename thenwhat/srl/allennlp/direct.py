"""An archive's tags from current PyTorch, with no AllenNLP."""

from collections.abc import Sequence
from itertools import accumulate, chain

import torch

from thenwhat.srl.allennlp.archive import Archive
from thenwhat.srl.allennlp.labeller import Predicate
from thenwhat.srl.allennlp.network import Network, checked_weights
from thenwhat.srl.allennlp.pieces import Pieces
from thenwhat.srl.allennlp.viterbi import best_paths
from thenwhat.tensors import padded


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
