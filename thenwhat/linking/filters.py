"""The filters that keep events out of chains. Each gives a verdict, and `apply_filters` counts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

import pyarrow as pa

from thenwhat.linking.config import ChainConfig
from thenwhat.linking.rows import EventRow, event_rows


class Verdict(NamedTuple):
    keep: bool
    reason: str | None = None  # under which a dropped event is counted


KEEP = Verdict(True)


class EventFilter(Protocol):
    columns: ClassVar[tuple[str, ...]]  # that it reads: the others are not converted to Python

    def filter(self, event: EventRow) -> Verdict:
        """Judge an event."""


class FactualityFilter:
    """Drops the events that the text does not say happened."""

    columns: ClassVar[tuple[str, ...]] = ("happened", "factuality")

    def filter(self, event: EventRow) -> Verdict:
        return KEEP if event["happened"] else Verdict(False, f"{event['factuality']} event")


@dataclass(frozen=True)
class LengthFilter:
    """Drops the events that have too many words."""

    columns: ClassVar[tuple[str, ...]] = ("text",)
    max_words: int

    def filter(self, event: EventRow) -> Verdict:
        return Verdict(False, "long event") if len(event["text"].split()) > self.max_words else KEEP


def filters_for(config: ChainConfig) -> list[EventFilter]:
    filters: list[EventFilter] = []
    if config.keep == "happened":
        filters.append(FactualityFilter())
    if config.max_words:
        filters.append(LengthFilter(config.max_words))
    return filters


def apply_filters(
    events: pa.Table, filters: Sequence[EventFilter]
) -> tuple[list[bool], Counter[str]]:
    """Whether each event is kept, and how many were dropped for each reason.

    An event counts once, under the first filter that drops it.
    """
    if not filters:
        return [True] * len(events), Counter()
    columns = {column for event_filter in filters for column in event_filter.columns}
    verdicts = [_verdict(filters, event) for event in event_rows(events.select(sorted(columns)))]
    drops = Counter(verdict.reason for verdict in verdicts if verdict.reason)
    return [verdict.keep for verdict in verdicts], drops


def _verdict(filters: Sequence[EventFilter], event: EventRow) -> Verdict:
    for event_filter in filters:
        if not (verdict := event_filter.filter(event)).keep:
            return verdict
    return KEEP
