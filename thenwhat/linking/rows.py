"""An events table as Python rows, for the rules that look at one event at a time."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa

EventRow = dict[str, Any]
ArgumentRow = dict[str, Any]
_BATCH_ROWS = 10_000


def event_rows(events: pa.Table) -> Iterator[EventRow]:
    """Stream the events, each with its index in the table as `row`."""
    numbered = events.append_column("row", pa.arange(0, len(events)))
    for batch in numbered.to_batches(_BATCH_ROWS):
        yield from batch.to_pylist()


def group_by(events: Iterable[EventRow], *columns: str) -> Iterator[list[EventRow]]:
    """Group consecutive events that agree in these columns."""
    return (list(group) for _, group in groupby(events, itemgetter(*columns)))


def enclosing_arguments(
    event: EventRow, sentence: Iterable[EventRow]
) -> Iterator[tuple[EventRow, ArgumentRow]]:
    """Each argument in the sentence that this event starts within, and the event that has it."""
    for outer in sentence:
        for argument in outer["arguments"]:
            if argument["start"] <= event["start"] < argument["end"]:
                yield outer, argument


def text_before_verb(event: EventRow, enclosing: ArgumentRow) -> str:
    """The text of an enclosing argument, up to the event's verb."""
    text: str = enclosing["text"][: event["end"] - enclosing["start"]]
    return text.rpartition(event["predicate"])[0]
