"""The BERT-based pointer network (section 5.1 of Lin, Chambers and Durrett, 2021)."""

from pathlib import Path

import torch
from torch import Tensor, nn

from thenwhat.models.bert_orderer import BertOrderer, Head
from thenwhat.models.dropout import dropout


class Pointer(Head):
    """An LSTM reads the mean of the events, then each one chosen, and points at the next."""

    def __init__(self, width: int, dropout_share: float) -> None:
        super().__init__(width, dropout_share)
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.query, self.key = nn.Linear(width, width), nn.Linear(width, width, bias=False)
        self.score = nn.Linear(width, 1, bias=False)

    def forward(self, events: Tensor, present: Tensor) -> Tensor:
        """With teacher forcing: the log-probability of each line's events in the order given."""
        events = dropout(events, self.dropout_share, self.training) * present[..., None]
        mean = events.sum(dim=1, keepdim=True) / present.sum(dim=1)[:, None, None]
        # In one call, since ZeRO 3 needs each rank to call the same modules equally often.
        states, _ = self.lstm(torch.cat([mean, events[:, :-1]], dim=1))
        logits = self._logits(states, self.key(events)[:, None])
        steps = torch.arange(events.shape[1], device=events.device)
        # A step of padding has itself as its only choice, so it adds nothing.
        left = (present[:, None] & (steps > steps[:, None])) | (steps == steps[:, None])
        chances = logits.masked_fill(~left, -torch.inf).log_softmax(dim=-1)
        return chances.diagonal(dim1=1, dim2=2).sum(dim=1)

    def order(self, events: Tensor, beams: int) -> list[int]:
        count, keys = len(events), self.key(events)
        orders = torch.zeros((1, 0), dtype=torch.long, device=events.device)
        totals = torch.zeros(1, device=events.device)
        previous, memory = events.mean(dim=0, keepdim=True), None
        for left in range(count, 0, -1):
            states, (hidden, cell) = self.lstm(previous[:, None], memory)
            logits = self._logits(states[:, 0], keys)
            grown = totals[:, None] + logits.scatter(1, orders, -torch.inf).log_softmax(dim=1)
            totals, best = grown.flatten().topk(min(beams, len(orders) * left))
            parents, chosen = best // count, best % count
            orders = torch.cat([orders[parents], chosen[:, None]], dim=1)
            previous, memory = events[chosen], (hidden[:, parents], cell[:, parents])
        return orders[0].tolist()

    def _logits(self, states: Tensor, keys: Tensor) -> Tensor:
        """Additive attention, as in Vinyals, Fortunato and Jaitly (2015)."""
        return self.score((self.query(states).unsqueeze(-2) + keys).tanh()).squeeze(-1).float()


def load(folder: Path, beams: int) -> BertOrderer:
    return BertOrderer.load(folder, Pointer, beams)
