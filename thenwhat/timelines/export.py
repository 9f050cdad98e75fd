"""A timeline's entries as JSON records, and as a CSV table that is safe in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from thenwhat.text import encodable
from thenwhat.timelines.types import Timeline, TimelineEntry

CSV_COLUMNS = (
    *("doc_id", "place", "rank", "relation", "time", "text", "predicate", "happened"),
    *("factuality", "confidence", "evidence", "reason", "event", "sentence", "start", "end"),
)
# Where a cell starts, or would if the spreadsheet split at another delimiter, before a formula.
_BEFORE_A_FORMULA = re.compile(r"""(?:\A|(?<=[,;|\t\r\n]))(?=[\s"]*[=+\-@＝＋－＠])""")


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
    """Named timelines as UTF-8 with a byte-order mark, without which Excel misreads it."""
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(CSV_COLUMNS)
    for name, timeline in timelines:
        for entry in timeline:
            fields = record(name, entry)
            writer.writerow(_as_text(fields[column]) for column in CSV_COLUMNS)
    return encodable(table.getvalue()).encode("utf-8-sig")


def _as_text(value: object) -> object:
    """An apostrophe tells a spreadsheet that what follows is text."""
    return _BEFORE_A_FORMULA.sub("'", value) if isinstance(value, str) else value
