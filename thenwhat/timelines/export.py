"""A timeline's entries as JSON records, and as a CSV table that is safe in a spreadsheet."""

from collections.abc import Iterable
from dataclasses import asdict
from operator import itemgetter
from typing import Any

from thenwhat.spreadsheet import safe_csv
from thenwhat.timelines.types import Timeline, TimelineEntry

CSV_COLUMNS = (
    *("doc_id", "place", "rank", "relation", "time", "text", "predicate", "happened"),
    *("factuality", "confidence", "evidence", "reason", "event", "sentence", "start", "end"),
)


def record(name: str, entry: TimelineEntry) -> dict[str, Any]:
    """The fields of an entry's event, and those of its place."""
    return {
        "doc_id": name,
        "place": entry.place,
        **asdict(entry.event),
        "event": entry.index,
        "rank": entry.rank,
        "relation": entry.relation,
        "time": entry.time and entry.time.label,
        "time_is_anchored": entry.time and entry.time.anchored,
        "confidence": entry.confidence,
        "evidence": entry.evidence,
        "reason": entry.reason,
        "cues": entry.cues,
    }


def as_csv(timelines: Iterable[tuple[str, Timeline]]) -> bytes:
    """Named timelines as one table."""
    records = (record(name, entry) for name, timeline in timelines for entry in timeline)
    return safe_csv([CSV_COLUMNS, *map(itemgetter(*CSV_COLUMNS), records)])
