"""Both ordering baselines: BERT gives each event a vector, and a head orders the vectors."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn
from transformers import BertConfig, BertModel

from thenwhat.batching import by_length
from thenwhat.event import Event
from thenwhat.models.network_files import Settings, load_network
from thenwhat.models.packed_bart import Packed
from thenwhat.models.packed_bert import states_at, tag_rows
from thenwhat.models.protocols import Orderer, Ordering
from thenwhat.models.typed_events import as_events
from thenwhat.models.word_pieces import WordPieces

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
