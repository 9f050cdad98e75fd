"""A model that ranks events in their context can order them without one too."""

from collections.abc import Sequence

from thenwhat.event import Event
from thenwhat.models.protocols import ContextRanker, Orderer, Ordering
from thenwhat.models.typed_events import as_events
from thenwhat.scene import Scene


class SceneOrderer(ContextRanker, Orderer):
    def order_many(self, batch: Sequence[Sequence[str | Event]]) -> list[Ordering]:
        rankings = self.rank_scenes([Scene(as_events(events)) for events in batch])
        return [ranking.ordering() for ranking in rankings]
