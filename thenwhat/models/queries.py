"""Read lists of events from text: a plain list, what `events --json` prints, or a JSON batch."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from thenwhat.corpus import limits
from thenwhat.errors import InputError
from thenwhat.models.inputs import is_event_object
from thenwhat.models.plain_lists import check_no_markup, parse_list

Query = dict[str, Any]  # "events", and whatever else a line of a batch has
# Not any bracket, since a plain list may begin with "[x]" or "[09:00]".
_JSON_START = re.compile(r'\s*(?:\{|\[\s*(?:["{\[]|\]\s*$))')
_OBJECT_LINE = re.compile(r'^[ \t]*\[?\{ *"', re.MULTILINE)  # JSON after a stray line
_FIELDS = ("predicate", "text")
_FORMAT_HINT = 'Give one object on each line, such as {"events": ["boil water", "pour the tea"]}.'


class Queries(NamedTuple):
    by_place: dict[str, Query]  # by what an error calls each, such as "Line 2 of batch.jsonl"
    is_batch: bool = False  # whether the text was {"events": [...]} objects
    notes: Sequence[str] = ()


def parse_queries(text: str, source: str) -> Queries:
    """Tell the format by the content. `source` names the text in errors."""
    check_no_markup(text, source)
    is_json = _JSON_START.match(text) or _OBJECT_LINE.search(text)
    if not (is_json or source.lower().endswith((".json", ".jsonl", ".ndjson"))):
        events, notes = parse_list(text, source)
        return Queries({source: {"events": events}} if events else {}, notes=notes)
    values = dict(_json_values(text, source))
    if len(values) == 1 and isinstance(array := next(iter(values.values())), list):
        if all(isinstance(item, str) or is_event_object(item) for item in array):
            return Queries(_by_document(array, source))
        values = {f"Item {number} of {source}": item for number, item in enumerate(array, start=1)}
    if values and _is_extracted(next(iter(values.values()))):
        for place, value in values.items():
            if not is_event_object(value):
                raise InputError(f'{place} has no "predicate" and "text" that are strings.')
        return Queries(_by_document(list(values.values()), source))
    for place, value in values.items():
        _check_batch_line(place, value)
    return Queries(values, is_batch=True)


def _json_values(text: str, source: str) -> Iterator[tuple[str, Any]]:
    """Each JSON value with its place. One may span lines, as a pretty-printer leaves it."""
    decoder, end, number = json.JSONDecoder(), 0, 1
    previous_start, non_space = 0, re.compile(r"\S")
    while match := non_space.search(text, end):
        number += text.count("\n", previous_start, match.start())
        place, previous_start = f"Line {number} of {source}", match.start()
        if end and "\n" not in text[end : match.start()]:
            raise InputError(f"{place} is not JSON (it goes on after its value). {_FORMAT_HINT}")
        try:
            value, end = decoder.raw_decode(text, match.start())
        except RecursionError:
            raise InputError(f"{place} is nested too deeply.") from None
        except ValueError as error:
            cause = str(error).replace(f"line {number} ", "").partition(" (")[0]
            raise InputError(f"{place} is not JSON ({cause}). {_FORMAT_HINT}") from None
        if limits.is_too_deep(value):
            raise InputError(f"{place} is nested too deeply.")
        yield place, value


def _is_extracted(value: object) -> bool:
    """Whether it is meant as one event, and not as a line of a batch."""
    return (
        isinstance(value, dict) and "events" not in value and not value.keys().isdisjoint(_FIELDS)
    )


def _by_document(events: Sequence[Any], source: str) -> dict[str, Query]:
    """One query for each document that the events came from."""
    documents: dict[str | None, list[Any]] = {}
    for event in events:
        doc_id = event.get("doc_id") if isinstance(event, Mapping) else None
        documents.setdefault(None if doc_id is None else str(doc_id), []).append(event)
    queries: dict[str, Query] = {}
    for doc_id, group in documents.items():
        place = f"{doc_id} in {source}" if len(documents) > 1 else source
        queries[place] = {"doc_id": doc_id, "events": group} if doc_id else {"events": group}
    return queries


def _check_batch_line(place: str, line: object) -> None:
    events = line.get("events") if isinstance(line, dict) else None
    if not isinstance(events, list):
        raise InputError(f'{place} has no "events" list of strings. {_FORMAT_HINT}')
    if not all(isinstance(event, str) or is_event_object(event) for event in events):
        raise InputError(
            f'{place} has an event that is neither a string nor an object with "predicate" and '
            '"text".'
        )
