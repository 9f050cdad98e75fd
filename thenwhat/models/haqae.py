"""HAQAE as an inserter (sections 5.2 and 6.3 of Lin, Chambers and Durrett, 2021)."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor

from thenwhat.batching import by_length
from thenwhat.event import Event
from thenwhat.models.haqae_network import HaqaeNetwork, Lines
from thenwhat.models.network_files import load_network
from thenwhat.models.protocols import Inserter
from thenwhat.models.word_pieces import WordPieces

_TOKENS_PER_BATCH = 2048  # each takes a row as long as the vocabulary


class Haqae(Inserter):
    def __init__(self, network: HaqaeNetwork, pieces: WordPieces) -> None:
        self._network, self._pieces = network, pieces

    @torch.inference_mode()
    def place_scores(self, batch: Sequence[tuple[Sequence[Event], Event]]) -> list[list[float]]:
        """The encoder reads the given events alone, and the decoder each whole candidate."""
        seeds, candidates, owners, spelt = [], [], [], self._pieces.sequence
        for number, (events, unseen) in enumerate(batch):
            *seen, new = self._pieces.whole([*events, unseen])
            seeds.append(spelt(seen))
            for place in range(len(seen) + 1):
                candidates.append(spelt([*seen[:place], new, *seen[place:]]))
                owners.append(number)
        latents: dict[int, Tensor] = {}
        for some, words, lines in self._batches(seeds):
            found = self._network.encode(words, lines.present).latents
            latents.update(zip(some, found, strict=True))
        scores: dict[int, float] = {}
        for some, words, lines in self._batches(candidates):
            own = torch.stack([latents[owners[at]] for at in some])
            found = self._network.log_likelihoods(words, lines, own)
            scores.update(zip(some, found.tolist(), strict=True))
        # Beside an event like it, two places spell the same, and rounding must not part them.
        first: dict[tuple[int, ...], float] = {}
        in_order = (
            first.setdefault((owners[at], *candidate), scores[at])
            for at, candidate in enumerate(candidates)
        )
        return [[*islice(in_order, len(events) + 1)] for events, _ in batch]

    def _batches(self, sequences: list[list[int]]) -> Iterator[tuple[list[int], Tensor, Lines]]:
        """Which sequences each batch has, their embeddings, and their tokens."""
        words = self._network.words
        numbers = range(len(sequences))
        for some in by_length(numbers, lambda at: len(sequences[at]), _TOKENS_PER_BATCH):
            lines = Lines.of([sequences[at] for at in some]).to(words.weight.device)
            yield some, words(lines.tokens), lines


def load(folder: Path, beams: int) -> Haqae:
    """Every place is scored, so `beams` changes nothing."""
    return Haqae(*load_network(folder, HaqaeNetwork, WordPieces))
