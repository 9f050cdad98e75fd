"""The public interface of a loaded model, which takes plain text and checks every argument."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from thenwhat.devices import on_device
from thenwhat.errors import InputError
from thenwhat.models.generation.reranking import best_infills
from thenwhat.models.inputs import Events, as_event, as_events, listed
from thenwhat.models.pairwise import PairwiseRanker, constrained_ordering
from thenwhat.protocols import (
    ContextRanker,
    Gap,
    Infiller,
    Inserter,
    Insertion,
    Orderer,
    Ordering,
    Ranker,
    Sampling,
    ScoredOrder,
)
from thenwhat.timelines import stated_order
from thenwhat.types import GivenEvent, OrderingInput, text_of

_MAX_ANSWERS = 1000
_CANDIDATE_ORDERS = 120  # how many to look through for those that the stated times allow
_DEFAULTS = Sampling()


class Model(Orderer):
    """What `thenwhat.load` returns. Each method has a `_many` twin, which is faster on a batch.

    Events are strings, `Event`s, or the objects that `thenwhat events --json` prints. In place of
    their list, give a file's `Path` or a text with one on each line.

    With `stated_times`, the times that events state ("in 1994") overrule the network.
    """

    def __init__(
        self, name: str, network: object, stated_times: bool = True, device: str | None = None
    ) -> None:
        self.name, self._network, self._stated_times = name, network, stated_times
        self._device = device

    @property
    def reads_context(self) -> bool:
        return isinstance(self._network, ContextRanker)

    @property
    def gives_confidences(self) -> bool:
        return isinstance(self._network, PairwiseRanker)

    def order(self, events: Events, *, context: str | None = None) -> Ordering:
        """Put events in time order. The context is the text around them, or that tells them."""
        return self.order_many([events], contexts=[context])[0]

    def order_many(
        self, batch: Sequence[Events], *, contexts: Sequence[str | None] | None = None
    ) -> list[Ordering]:
        lists = [listed(events) for events in batch]
        texts = _checked_contexts(contexts, lists)
        with on_device(self._device):
            orderings = self._network_orders(lists, texts)
            orderings = list(map(self._by_stated_times, orderings, lists, texts))
        return [
            replace(ordering, events=[events[i] for i in ordering.order])
            for events, ordering in zip(lists, orderings, strict=True)
        ]

    def _network_orders(self, batch: list[list[Any]], texts: list[str]) -> list[Ordering]:
        if not any(texts):
            orderer: Orderer = self._require("order events", Orderer)
            return orderer.order_many(batch)
        ranker: ContextRanker = self._require("read a context", ContextRanker, "listwise")
        inputs = [
            OrderingInput.of(as_events(events), text)
            for events, text in zip(batch, texts, strict=True)
        ]
        return [ranking.ordering() for ranking in ranker.rank_in_context(inputs)]

    def _by_stated_times(self, ordering: Ordering, events: list[Any], text: str) -> Ordering:
        if (precedence := self._precedence(events)) is None:
            return ordering
        ordering = stated_order.reordered(ordering, precedence)
        if not isinstance(self._network, PairwiseRanker):
            return ordering
        item = OrderingInput.of(as_events(events, find_verbs=self.reads_context), text)
        return constrained_ordering(ordering, self._network.log_odds([item])[0], precedence)

    def rank(self, events: Events, top: int = 5) -> list[ScoredOrder]:
        """The best orders with their scores: the best first, but any against a stated time last."""
        return self.rank_many([events], top)[0]

    def rank_many(self, batch: Sequence[Events], top: int = 5) -> list[list[ScoredOrder]]:
        ranker: Ranker = self._require("rank orders", Ranker)
        _check_int("top", top, 1, _MAX_ANSWERS)
        queries = [as_events(events) for events in batch]
        with on_device(self._device):
            ranked = ranker.best_orders(queries, top)
        for i, events in enumerate(queries):
            if (precedence := self._precedence(events)) is None:
                continue
            violations = partial(stated_order.violations, precedence)
            if any(map(violations, ranked[i])):
                with on_device(self._device):
                    [candidates] = ranker.best_orders([events], max(top, _CANDIDATE_ORDERS))
                ranked[i] = sorted(candidates, key=violations)[:top]
        return ranked

    def insert(self, events: Events, event: GivenEvent) -> Insertion:
        """Where a new event belongs among events that are in their order."""
        return self.insert_many([(events, event)])[0]

    def insert_many(self, batch: Sequence[tuple[Events, GivenEvent]]) -> list[Insertion]:
        inserter: Inserter = self._require("place an event", Inserter)
        find_verbs = not isinstance(inserter, PairwiseRanker)
        pairs = [
            (as_events(events, find_verbs), as_event(event, "The new event", find_verbs))
            for events, event in batch
        ]
        with on_device(self._device):
            scores = iter(inserter.place_scores([(events, new) for events, new in pairs if events]))
        return [
            _insertion(next(scores) if events else [0.0], self._precedence([*events, new]))
            for events, new in pairs
        ]

    def infill(
        self,
        events: Events,
        place: int | None = None,
        *,
        samples: int = _DEFAULTS.samples,
        seed: int = _DEFAULTS.seed,
        top_p: float = _DEFAULTS.top_p,
    ) -> list[str]:
        """New events that come after `place` of these, which are in order. By default after all.

        They are the best of several draws, the very best first, and no two are alike. There are
        fewer than `samples` only if the model keeps repeating itself.
        """
        return self.infill_many([(events, place)], samples=samples, seed=seed, top_p=top_p)[0]

    def infill_many(
        self,
        batch: Sequence[tuple[Events, int | None]],
        *,
        samples: int = _DEFAULTS.samples,
        seed: int = _DEFAULTS.seed,
        top_p: float = _DEFAULTS.top_p,
    ) -> list[list[str]]:
        infiller: Infiller = self._require("write events", Infiller)
        _check_int("samples", samples, 1, _MAX_ANSWERS)
        _check_int("seed", seed, 0, 2**32 - 1)
        if not (isinstance(top_p, int | float) and 0 < top_p <= 1):
            raise InputError(f"top_p must be above 0 and at most 1, not {top_p!r}.")
        inserter: Inserter = self._require("place an event", Inserter)
        gaps = [checked_gap(events, place) for events, place in batch]
        with on_device(self._device):
            return best_infills(infiller, inserter, gaps, Sampling(samples, seed, top_p))

    def _precedence(self, events: Iterable[GivenEvent]) -> stated_order.Precedence | None:
        if not self._stated_times:
            return None
        return stated_order.stated_precedence([text_of(event) for event in events])

    def _require(self, task: str, protocol: type, other: str = "large") -> Any:
        if not isinstance(self._network, protocol):
            raise InputError(f"The model {self.name} cannot {task}; {other} can.")
        return self._network


def _checked_contexts(contexts: Sequence[str | None] | None, batch: Sequence[Events]) -> list[str]:
    if contexts is None:
        return [""] * len(batch)
    if isinstance(contexts, str) or len(contexts) != len(batch):
        raise InputError("Give a list of contexts, one for each list of events.")
    for context in contexts:
        if not isinstance(context, str | None):
            raise InputError(f"A context is text, not {type(context).__name__}.")
    return [context if context and context.strip() else "" for context in contexts]


def _insertion(scores: list[float], precedence: stated_order.Precedence | None) -> Insertion:
    if precedence is not None:
        places = zip(scores, stated_order.allowed_places(precedence), strict=True)
        scores = [score if is_allowed else -math.inf for score, is_allowed in places]
    odds = [math.exp(score - max(scores)) for score in scores]
    return Insertion(odds.index(max(odds)), [value / sum(odds) for value in odds])


def checked_gap(items: Events, place: int | None, find_verbs: bool = True) -> Gap:
    if not (events := as_events(items, find_verbs)):
        raise InputError("Infilling needs at least one event to go by.")
    if place is None:
        return Gap(events, len(events))
    _check_int("place", place, 0, len(events))
    return Gap(events, place)


def _check_int(name: str, value: object, low: int, high: int) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or not low <= value <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high}, not {value!r}.")
