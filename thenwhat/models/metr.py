"""The heads of MEtR and of its baseline MCM (sections 3.1 and 4.2 of that paper)."""

import torch
from torch import Tensor, nn

from thenwhat.models.dropout import dropout
from thenwhat.models.protocols import Ranking
from thenwhat.models.scene_network import Head
from thenwhat.models.word_pieces import MOST_EVENTS


class OrderSequencer(Head):
    """One score for each event, and the highest is the earliest."""

    def __init__(self, width: int, dropout_share: float) -> None:
        super().__init__(width, dropout_share)
        self.score = nn.Linear(width, 1, bias=False)  # a bias would add the same to every event

    def forward(self, context: Tensor, events: Tensor) -> Tensor:
        return self.score(dropout(events, self.dropout_share, self.training)).squeeze(-1).float()

    def ranking(self, outputs: Tensor, count: int) -> Ranking:
        return Ranking.of(outputs[:count].argsort(descending=True, stable=True).tolist())


class PlaceClassifier(Head):
    """Each event picks its own place, so two may pick the same."""

    def __init__(self, width: int, dropout_share: float) -> None:
        super().__init__(width, dropout_share)
        self.places = nn.Linear(width, MOST_EVENTS)

    def forward(self, context: Tensor, events: Tensor) -> Tensor:
        return self.places(dropout(events, self.dropout_share, self.training)).float()

    def ranking(self, outputs: Tensor, count: int) -> Ranking:
        chances = outputs[:count, :count].softmax(dim=1)
        places = chances.argmax(dim=1).tolist()
        expected = (chances * torch.arange(count, device=chances.device)).sum(dim=1).tolist()
        order = sorted(range(count), key=lambda event: (places[event], expected[event]))
        return Ranking(order, places, is_invalid=len({*places}) < count)
