"""HAQAE as an inserter (sections 5.2 and 6.3 of Lin, Chambers and Durrett, 2021)."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, linear, scaled_dot_product_attention

from thenwhat.nn.batching import by_length
from thenwhat.nn.packed import dropout
from thenwhat.nn.serialization import Settings, load_network
from thenwhat.nn.tensors import padded
from thenwhat.nn.tokenizers import WordPieces
from thenwhat.protocols import Inserter
from thenwhat.types import Event


# MERGED The parts of HAQAE (Weber, Shekhar, Balasubramanian and Chambers, 2018).
def _matrix(rows: int, columns: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(rows, columns)))


def _attend(query: Tensor, memory: Tensor, mask: Tensor | None, ask: Tensor, mix: Tensor) -> Tensor:
    """Scaled bilinear attention, whose result is mixed with the query."""
    found = scaled_dot_product_attention(linear(query, ask)[:, None], memory, memory, mask)
    return linear(torch.cat([found[:, 0], query], dim=1), mix).tanh()


class Encoder(nn.Module):
    """A bidirectional GRU. Each direction meets the padding last, so nothing needs packing."""

    def __init__(self, word_width: int, width: int) -> None:
        super().__init__()
        self.onward = nn.GRU(word_width, width, batch_first=True)
        self.back = nn.GRU(word_width, width, batch_first=True)

    def forward(self, words: Tensor, present: Tensor) -> Tensor:
        places = torch.arange(words.shape[1], device=words.device)
        mirrored = ((present.sum(dim=1, keepdim=True) - 1 - places) % len(places))[..., None]
        back, _ = self.back(words.take_along_dim(mirrored, dim=1))
        return torch.cat([self.onward(words)[0], back.take_along_dim(mirrored, dim=1)], dim=2)


class Latent(nn.Module):
    """One discrete variable: the code nearest to what its parent finds in the input."""

    def __init__(self, parent_width: int, memory_width: int, width: int, codes: int) -> None:
        super().__init__()
        self.ask = _matrix(memory_width, parent_width)
        self.mix = _matrix(width, memory_width + parent_width)
        self.codebook = _matrix(codes, width)

    def forward(self, parent: Tensor, memory: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """The vector before quantising, and its code's."""
        found = _attend(parent, memory, present[:, None], self.ask, self.mix)
        distances = torch.cdist(found.detach().float(), self.codebook.detach().float())
        return found, self.codebook[distances.argmin(dim=1)]


class Decoder(nn.GRUCell):
    """A GRU that attends over the latents, and is fed what it found at the step before.

    It owns every weight of its loop. ZeRO 3 fetches weights at each call of a module, on all
    ranks together, and the ranks' sequences differ in length.
    """

    def __init__(self, word_width: int, latent_width: int, width: int, share: float) -> None:
        super().__init__(word_width + width, width)
        self.ask, self.mix = _matrix(latent_width, width), _matrix(width, latent_width + width)
        self._share = share

    def forward(self, words: Tensor, state: Tensor, latents: Tensor) -> Tensor:  # type: ignore[override]
        outputs = [torch.zeros_like(state)]
        for word in dropout(words, self._share, self.training).unbind(dim=1):
            state = super().forward(torch.cat([word, outputs[-1]], dim=1), state)
            found = _attend(state, latents, None, self.ask, self.mix)
            outputs.append(dropout(found, self._share, self.training))
        return torch.stack(outputs[1:], dim=1)


# MERGED HAQAE's network: a chain of events is squeezed through a chain of discrete latents.
class Sizes(NamedTuple):
    """The defaults are those of the authors' code."""

    vocab_size: int
    word_width: int = 300
    width: int = 512
    latent_width: int = 256
    latents: int = 5
    codes: int = 512
    dropout: float = 0.0


class Lines(NamedTuple):
    tokens: Tensor
    present: Tensor  # false where a line is padding

    @classmethod
    def of(cls, sequences: Sequence[Sequence[int]]) -> Self:
        return cls(padded(sequences), padded([[1] * len(one) for one in sequences]).bool())

    def to(self, device: torch.device) -> Self:
        return type(self)(self.tokens.to(device), self.present.to(device))


class Encoded(NamedTuple):
    memory: Tensor  # a state for each token
    found: Tensor  # for each line and latent, the vector before quantising
    codes: Tensor  # and its code's, through which a gradient reaches the codebook
    latents: Tensor  # the same numbers, but their gradient passes straight through to `found`


class HaqaeNetwork(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        vocabulary, word_width, width, latent_width, latents, codes, dropout = Sizes(**settings)
        self.words = nn.Embedding(vocabulary, word_width)
        self.encoder = Encoder(word_width, width)
        parents = [2 * width, *[latent_width] * (latents - 1)]
        self.chain = nn.ModuleList(Latent(one, 2 * width, latent_width, codes) for one in parents)
        self.first_state = nn.Linear(latent_width, width)
        self.decoder = Decoder(word_width, latent_width, width, dropout)
        self.vocabulary = nn.Linear(width, vocabulary)

    def encode(self, words: Tensor, present: Tensor) -> Encoded:
        """`words` are the lines' embeddings."""
        memory = self.encoder(words, present) * present[..., None]
        # The root has no parent, and asks with the input's mean.
        parent, levels = memory.sum(dim=1) / present.sum(dim=1, keepdim=True), []
        for latent in self.chain:
            found, code = latent(parent, memory, present)
            parent = code.detach() + (found - found.detach())
            levels.append((found, code, parent))
        return Encoded(memory, *(torch.stack(part, dim=1) for part in zip(*levels, strict=True)))

    def log_likelihoods(self, words: Tensor, lines: Lines, latents: Tensor) -> Tensor:
        """Of each line after its first token."""
        states = self.decoder(words[:, :-1], self.first_state(latents[:, 0]).tanh(), latents)
        scored = lines.present[:, 1:]
        logits = self.vocabulary(states[scored]).float()
        losses = cross_entropy(logits, lines.tokens[:, 1:][scored], reduction="none")
        return -losses.new_zeros(scored.shape).masked_scatter(scored, losses).sum(dim=1)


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
