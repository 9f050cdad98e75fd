"""HAQAE: an autoencoder of event chains, through a chain of vector-quantized latents.

It inserts events as in sections 5.2 and 6.3 of Lin, Chambers and Durrett (2021). The attribute
names of its modules are those in its saved weights.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, linear, scaled_dot_product_attention

from thenwhat.nn.batching import by_length
from thenwhat.nn.packed import dropout
from thenwhat.nn.serialization import NetworkConfig, load_network
from thenwhat.nn.tensors import padded
from thenwhat.nn.tokenizers import BertEventTokenizer
from thenwhat.protocols import Inserter
from thenwhat.types import Event

_TOKENS_PER_BATCH = 2048  # each takes a row as long as the vocabulary


class Sizes(NamedTuple):
    """The network's config. The defaults are those of the authors' code."""

    vocab_size: int
    word_width: int = 300
    width: int = 512
    latent_width: int = 256
    latents: int = 5
    codes: int = 512
    dropout: float = 0.0


class PaddedBatch(NamedTuple):
    tokens: Tensor
    mask: Tensor  # false where a sequence is padding

    @classmethod
    def of(cls, sequences: Sequence[Sequence[int]]) -> Self:
        return cls(padded(sequences), padded([[1] * len(ids) for ids in sequences]).bool())

    def to(self, device: torch.device) -> Self:
        return type(self)(self.tokens.to(device), self.mask.to(device))


class Encoded(NamedTuple):
    memory: Tensor  # a state for each token
    unquantized: Tensor  # for each sequence and latent
    codes: Tensor  # the nearest in the codebook, which their gradient reaches
    latents: Tensor  # the same numbers, with a straight-through gradient to `unquantized`


class Encoder(nn.Module):
    """A bidirectional GRU. Each direction meets the padding last, so nothing needs packing."""

    def __init__(self, word_width: int, width: int) -> None:
        super().__init__()
        self.onward = nn.GRU(word_width, width, batch_first=True)
        self.back = nn.GRU(word_width, width, batch_first=True)

    def forward(self, embedded: Tensor, mask: Tensor) -> Tensor:
        positions = torch.arange(embedded.shape[1], device=embedded.device)
        reverse = ((mask.sum(dim=1, keepdim=True) - 1 - positions) % len(positions))[..., None]
        backward, _ = self.back(embedded.take_along_dim(reverse, dim=1))
        return torch.cat([self.onward(embedded)[0], backward.take_along_dim(reverse, dim=1)], dim=2)


class Latent(nn.Module):
    """One discrete variable: the code nearest to its parent's attention over the input."""

    def __init__(self, parent_width: int, memory_width: int, width: int, codes: int) -> None:
        super().__init__()
        self.ask = _matrix(memory_width, parent_width)
        self.mix = _matrix(width, memory_width + parent_width)
        self.codebook = _matrix(codes, width)

    def forward(self, parent: Tensor, memory: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The vector before quantizing, and its code."""
        attended = _attend(parent, memory, mask[:, None], self.ask, self.mix)
        distances = torch.cdist(attended.detach().float(), self.codebook.detach().float())
        return attended, self.codebook[distances.argmin(dim=1)]


class Decoder(nn.GRUCell):
    """A GRU that attends over the latents, with input feeding.

    It owns every weight of its loop. ZeRO 3 gathers weights at each call of a module, on all
    ranks together, and the ranks' sequences differ in length.
    """

    def __init__(self, word_width: int, latent_width: int, width: int, dropout_p: float) -> None:
        super().__init__(word_width + width, width)
        self.ask, self.mix = _matrix(latent_width, width), _matrix(width, latent_width + width)
        self._dropout_p = dropout_p

    def forward(self, embedded: Tensor, state: Tensor, latents: Tensor) -> Tensor:  # type: ignore[override]
        outputs = [torch.zeros_like(state)]
        for word in dropout(embedded, self._dropout_p, self.training).unbind(dim=1):
            state = super().forward(torch.cat([word, outputs[-1]], dim=1), state)
            attended = _attend(state, latents, None, self.ask, self.mix)
            outputs.append(dropout(attended, self._dropout_p, self.training))
        return torch.stack(outputs[1:], dim=1)


class HaqaeNetwork(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        vocab_size, word_width, width, latent_width, latents, codes, dropout_p = Sizes(**config)
        self.words = nn.Embedding(vocab_size, word_width)
        self.encoder = Encoder(word_width, width)
        parent_widths = [2 * width] + [latent_width] * (latents - 1)
        self.chain = nn.ModuleList(
            Latent(parent_width, 2 * width, latent_width, codes) for parent_width in parent_widths
        )
        self.first_state = nn.Linear(latent_width, width)
        self.decoder = Decoder(word_width, latent_width, width, dropout_p)
        self.vocabulary = nn.Linear(width, vocab_size)

    def encode(self, embedded: Tensor, mask: Tensor) -> Encoded:
        memory = self.encoder(embedded, mask) * mask[..., None]
        # The root has no parent, so its query is the input's mean.
        parent, levels = memory.sum(dim=1) / mask.sum(dim=1, keepdim=True), []
        for latent in self.chain:
            unquantized, code = latent(parent, memory, mask)
            parent = code.detach() + (unquantized - unquantized.detach())
            levels.append((unquantized, code, parent))
        return Encoded(memory, *(torch.stack(field, dim=1) for field in zip(*levels, strict=True)))

    def log_likelihoods(self, embedded: Tensor, batch: PaddedBatch, latents: Tensor) -> Tensor:
        """The log-likelihood of each sequence after its first token."""
        states = self.decoder(embedded[:, :-1], self.first_state(latents[:, 0]).tanh(), latents)
        scored = batch.mask[:, 1:]
        logits = self.vocabulary(states[scored]).float()
        losses = cross_entropy(logits, batch.tokens[:, 1:][scored], reduction="none")
        return -losses.new_zeros(scored.shape).masked_scatter(scored, losses).sum(dim=1)


class Haqae(Inserter):
    def __init__(self, network: HaqaeNetwork, tokenizer: BertEventTokenizer) -> None:
        self._network, self._tokenizer = network, tokenizer

    @torch.inference_mode()
    def place_scores(self, batch: Sequence[tuple[Sequence[Event], Event]]) -> list[list[float]]:
        """The encoder reads the given events alone, and the decoder each whole candidate."""
        sources: list[list[int]] = []
        candidates, source_of = [], []
        for events, unseen in batch:
            *seen, new = self._tokenizer.segments([*events, unseen])
            for place in range(len(seen) + 1):
                candidates.append(self._tokenizer.join([*seen[:place], new, *seen[place:]]))
                source_of.append(len(sources))
            sources.append(self._tokenizer.join(seen))
        latents: dict[int, Tensor] = {}
        for indices, embedded, sequences in self._batches(sources):
            encoded = self._network.encode(embedded, sequences.mask)
            latents.update(zip(indices, encoded.latents, strict=True))
        scores: dict[int, float] = {}
        for indices, embedded, sequences in self._batches(candidates):
            batch_latents = torch.stack([latents[source_of[i]] for i in indices])
            likelihoods = self._network.log_likelihoods(embedded, sequences, batch_latents)
            scores.update(zip(indices, likelihoods.tolist(), strict=True))
        # Beside an identical event, two places give one sequence, and rounding must not part them.
        first_score: dict[tuple[int, ...], float] = {}
        in_order = (
            first_score.setdefault((source_of[i], *candidate), scores[i])
            for i, candidate in enumerate(candidates)
        )
        return [list(islice(in_order, len(events) + 1)) for events, _ in batch]

    def _batches(self, ids: list[list[int]]) -> Iterator[tuple[list[int], Tensor, PaddedBatch]]:
        """Yield each batch's indices, embeddings and tokens."""
        embedding = self._network.words
        for indices in by_length(range(len(ids)), lambda i: len(ids[i]), _TOKENS_PER_BATCH):
            batch = PaddedBatch.of([ids[i] for i in indices]).to(embedding.weight.device)
            yield indices, embedding(batch.tokens), batch


def load(folder: Path) -> Haqae:
    return Haqae(*load_network(folder, HaqaeNetwork, BertEventTokenizer))


def _matrix(rows: int, columns: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(rows, columns)))


def _attend(
    query: Tensor, memory: Tensor, mask: Tensor | None, query_proj: Tensor, out_proj: Tensor
) -> Tensor:
    """Scaled bilinear attention, whose result is projected together with the query."""
    context = scaled_dot_product_attention(linear(query, query_proj)[:, None], memory, memory, mask)
    return linear(torch.cat([context[:, 0], query], dim=1), out_proj).tanh()
