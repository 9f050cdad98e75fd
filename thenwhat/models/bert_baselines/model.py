"""Both ordering baselines: BERT gives each event a vector, and a head orders the vectors."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn
from transformers import BertConfig, BertModel

from thenwhat.models.bert_baselines.ilp import best_order
from thenwhat.models.inputs import as_events
from thenwhat.nn.batching import by_length
from thenwhat.nn.packed import Packed, dropout, states_at, tag_rows
from thenwhat.nn.serialization import Settings, load_network
from thenwhat.nn.tokenizers import WordPieces
from thenwhat.protocols import Orderer, Ordering
from thenwhat.types import Event

_TOKENS_PER_BATCH = 2048


class Head(nn.Module):
    """It sees the events' vectors and not their places, so it may be given them in any order."""

    def __init__(self, width: int, dropout_share: float) -> None:
        super().__init__()
        self.dropout_share = dropout_share

    def order(self, events: Tensor, beams: int) -> list[int]:
        """For the vectors of one list."""
        raise NotImplementedError


class BertNetwork(nn.Module):
    def __init__(self, bert: BertModel, head: type[Head]) -> None:
        super().__init__()
        self.bert = bert
        self.head = head(bert.config.hidden_size, bert.config.hidden_dropout_prob)

    @classmethod
    def of(cls, settings: Settings, head: type[Head]) -> Self:
        return cls(BertModel(BertConfig.from_dict(settings), add_pooling_layer=False), head)


class BertOrderer(Orderer):
    def __init__(self, network: BertNetwork, pieces: WordPieces, beams: int) -> None:
        self._network, self._pieces, self._beams = network, pieces, beams

    @classmethod
    def load(cls, folder: Path, head: type[Head], beams: int) -> Self:
        return cls(*load_network(folder, partial(BertNetwork.of, head=head), WordPieces), beams)

    def order_many(self, batch: Sequence[Sequence[str | Event]]) -> list[Ordering]:
        given = [as_events(events) for events in batch]
        orders = {at: [*range(len(events))] for at, events in enumerate(given)}
        sources = {
            at: self._pieces.sequence(self._pieces.whole(events))
            for at, events in enumerate(given)
            if len(events) > 1
        }
        for some in by_length(sources, lambda at: len(sources[at]), _TOKENS_PER_BATCH):
            orders.update(zip(some, self._orders([sources[at] for at in some]), strict=True))
        return [*map(Ordering, orders.values())]

    @torch.inference_mode()
    def _orders(self, sources: Sequence[list[int]]) -> list[list[int]]:
        bert, rows = self._network.bert, tag_rows(sources, self._pieces.tag)
        table = states_at(bert, Packed.of(sources).to(bert.device), Packed.of(rows).to(bert.device))
        return [
            self._network.head.order(events[: len(own)], self._beams)
            for events, own in zip(table, rows, strict=True)
        ]


# MERGED Pairwise+SSVM (section 5.1 and appendix B of Lin, Chambers and Durrett, 2021).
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


def load_pairwise(folder: Path, beams: int) -> BertOrderer:
    """The search is exact, so `beams` changes nothing."""
    return BertOrderer.load(folder, PairScorer, beams)


# MERGED The BERT-based pointer network (section 5.1 of Lin, Chambers and Durrett, 2021).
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


def load_pointer(folder: Path, beams: int) -> BertOrderer:
    return BertOrderer.load(folder, Pointer, beams)
