"""The parts of HAQAE (Weber, Shekhar, Balasubramanian and Chambers, 2018)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, scaled_dot_product_attention

from thenwhat.models.dropout import dropout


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
