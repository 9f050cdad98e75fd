"""The ordering baselines' networks: BERT embeds each event, and a head orders the vectors."""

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
from thenwhat.nn.packed import Packed, bert_states, dropout, rows_of_token
from thenwhat.nn.serialization import NetworkConfig, load_network
from thenwhat.nn.tokenizers import BertEventTokenizer
from thenwhat.protocols import Orderer, Ordering
from thenwhat.types import Event

_TOKENS_PER_BATCH = 2048


class Head(nn.Module):
    """Orders events from their vectors. It sees no positions, so they may come in any order."""

    def __init__(self, width: int, dropout_p: float) -> None:
        super().__init__()
        self.dropout_p = dropout_p

    def order(self, events: Tensor, beams: int) -> list[int]:
        """Order the vectors of one list."""
        raise NotImplementedError


class PairScorer(Head):
    """The head of Pairwise+SSVM (appendix B). Its search is exact, so it has no beams."""

    def __init__(self, width: int, dropout_p: float) -> None:
        super().__init__(width, dropout_p)
        self.hidden = nn.Linear(3 * width, width)
        self.score = nn.Linear(width, 1, bias=False)  # a bias would add the same to every order

    def forward(self, events: Tensor) -> Tensor:
        """Equation 4: `[..., i, j]` is the score of event i coming before event j."""
        events = dropout(events, self.dropout_p, self.training)
        first, second = torch.broadcast_tensors(events.unsqueeze(-2), events.unsqueeze(-3))
        hidden = self.hidden(torch.cat([first, second, first * second], dim=-1)).tanh()
        return self.score(hidden).squeeze(-1).float()

    def order(self, events: Tensor, beams: int) -> list[int]:
        return best_order(self(events).cpu().double().numpy())


class Pointer(Head):
    """A pointer network: an LSTM reads the events' mean and each choice, and points at the next."""

    def __init__(self, width: int, dropout_p: float) -> None:
        super().__init__(width, dropout_p)
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.query, self.key = nn.Linear(width, width), nn.Linear(width, width, bias=False)
        self.score = nn.Linear(width, 1, bias=False)

    def forward(self, events: Tensor, mask: Tensor) -> Tensor:
        """The log-probability of each list's events in the order given, with teacher forcing."""
        events = dropout(events, self.dropout_p, self.training) * mask[..., None]
        mean = events.sum(dim=1, keepdim=True) / mask.sum(dim=1)[:, None, None]
        # In one call, since ZeRO 3 needs each rank to call the same modules equally often.
        states, _ = self.lstm(torch.cat([mean, events[:, :-1]], dim=1))
        logits = self._logits(states, self.key(events)[:, None])
        steps = torch.arange(events.shape[1], device=events.device)
        # A step of padding has itself as its only choice, so it adds nothing.
        available = (mask[:, None] & (steps > steps[:, None])) | (steps == steps[:, None])
        log_probs = logits.masked_fill(~available, -torch.inf).log_softmax(dim=-1)
        return log_probs.diagonal(dim1=1, dim2=2).sum(dim=1)

    def order(self, events: Tensor, beams: int) -> list[int]:
        count, keys = len(events), self.key(events)
        orders = torch.zeros((1, 0), dtype=torch.long, device=events.device)
        totals = torch.zeros(1, device=events.device)
        previous, lstm_state = events.mean(dim=0, keepdim=True), None
        for remaining in range(count, 0, -1):
            states, (hidden, cell) = self.lstm(previous[:, None], lstm_state)
            logits = self._logits(states[:, 0], keys)
            scores = totals[:, None] + logits.scatter(1, orders, -torch.inf).log_softmax(dim=1)
            totals, best = scores.flatten().topk(min(beams, len(orders) * remaining))
            parents, chosen = best // count, best % count
            orders = torch.cat([orders[parents], chosen[:, None]], dim=1)
            previous, lstm_state = events[chosen], (hidden[:, parents], cell[:, parents])
        return orders[0].tolist()

    def _logits(self, states: Tensor, keys: Tensor) -> Tensor:
        """Additive attention, as in Vinyals, Fortunato and Jaitly (2015)."""
        return self.score((self.query(states).unsqueeze(-2) + keys).tanh()).squeeze(-1).float()


HEADS: dict[str, type[Head]] = {"pairwise": PairScorer, "pointer": Pointer}


class BertNetwork(nn.Module):
    def __init__(self, bert: BertModel, head: type[Head]) -> None:
        super().__init__()
        self.bert = bert
        self.head = head(bert.config.hidden_size, bert.config.hidden_dropout_prob)

    @classmethod
    def from_config(cls, config: NetworkConfig, head: type[Head]) -> Self:
        return cls(BertModel(BertConfig.from_dict(config), add_pooling_layer=False), head)


class BertOrderer(Orderer):
    def __init__(self, network: BertNetwork, tokenizer: BertEventTokenizer, beams: int) -> None:
        self._network, self._tokenizer, self._beams = network, tokenizer, beams

    @classmethod
    def load(cls, folder: Path, head: type[Head], beams: int) -> Self:
        build = partial(BertNetwork.from_config, head=head)
        return cls(*load_network(folder, build, BertEventTokenizer), beams)

    def order_many(self, batch: Sequence[Sequence[str | Event]]) -> list[Ordering]:
        event_lists = [as_events(events) for events in batch]
        orders = {i: list(range(len(events))) for i, events in enumerate(event_lists)}
        sources = {
            i: self._tokenizer.join(self._tokenizer.segments(events))
            for i, events in enumerate(event_lists)
            if len(events) > 1
        }
        for indices in by_length(sources, lambda i: len(sources[i]), _TOKENS_PER_BATCH):
            orders.update(zip(indices, self._orders([sources[i] for i in indices]), strict=True))
        return [Ordering(order) for order in orders.values()]

    @torch.inference_mode()
    def _orders(self, sources: Sequence[list[int]]) -> list[list[int]]:
        bert, tag_rows = self._network.bert, rows_of_token(sources, self._tokenizer.tag_id)
        source, tags = Packed.of(sources).to(bert.device), Packed.of(tag_rows).to(bert.device)
        return [
            self._network.head.order(events[: len(rows)], self._beams)
            for events, rows in zip(bert_states(bert, source, tags), tag_rows, strict=True)
        ]
