"""HAQAE's network: a chain of events is squeezed through a chain of discrete latents."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from thenwhat.models.haqae_layers import Decoder, Encoder, Latent
from thenwhat.models.network_files import Settings
from thenwhat.tensors import padded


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
