"""Pairwise+SSVM (section 5.1 and appendix B of Lin, Chambers and Durrett, 2021)."""

from pathlib import Path

import torch
from torch import Tensor, nn

from thenwhat.models.bert_orderer import BertOrderer, Head
from thenwhat.models.best_order import best_order
from thenwhat.models.dropout import dropout


class PairScorer(Head):
    def __init__(self, width: int, dropout_share: float) -> None:
        super().__init__(width, dropout_share)
        self.hidden = nn.Linear(3 * width, width)
        self.score = nn.Linear(width, 1, bias=False)  # a bias would add the same to every order

    def forward(self, events: Tensor) -> Tensor:
        """Equation 4: `[..., i, j]` is the score of event i coming before event j."""
        events = dropout(events, self.dropout_share, self.training)
        first, second = torch.broadcast_tensors(events.unsqueeze(-2), events.unsqueeze(-3))
        hidden = self.hidden(torch.cat([first, second, first * second], dim=-1)).tanh()
        return self.score(hidden).squeeze(-1).float()

    def order(self, events: Tensor, beams: int) -> list[int]:
        return best_order(self(events).cpu().double().numpy())


def load(folder: Path, beams: int) -> BertOrderer:
    """The search is exact, so `beams` changes nothing."""
    return BertOrderer.load(folder, PairScorer, beams)
