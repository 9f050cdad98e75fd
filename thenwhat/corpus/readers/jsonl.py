"""JSON Lines and JSON: each record is a document or a ready-made chain."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from thenwhat.corpus.document import Document, Problem, UnreadableError, bad_record
from thenwhat.corpus.file import File
from thenwhat.corpus.readers.columns import choose_columns, has_text_column
from thenwhat.corpus.readers.json_stream import json_records
from thenwhat.corpus.ready_chains import parse_chain
from thenwhat.errors import InputError

_JSON = re.compile(r'\s*+(?P<array>\[)?\s*+\{\s*"[^"]*"\s*:')
_DECODER = json.JSONDecoder(strict=False)


def recognises(file: File) -> bool:
    """Whether a text file is JSON, and not prose below one line of JSON metadata."""
    if not (start := _JSON.match("".join(file.first_lines[:100]))):
        return False
    first, *rest = filter(None, map(str.strip, file.first_lines))
    if start["array"] or not first.endswith("}") or not rest or rest[0].startswith("{"):
        return True
    result = _parse_line(first, "", file.config.text_columns)
    return isinstance(result, Document) and not result.chain


def read(file: File) -> Iterator[Document | Problem]:
    """Read a file that should be JSON Lines, but may be an array."""
    start = _JSON.match("".join(file.first_lines[:100]))
    return _read_json(file) if start and start["array"] else _read_lines(file)


def read_json(file: File) -> Iterator[Document | Problem]:
    """Read a file that should be JSON, but may be JSON Lines, as Dolma's `.json.gz` is."""
    if "".join(file.first_lines).lstrip().startswith("{"):
        lines = list(islice(filter(None, map(str.strip, file.lines())), 2))
        file.skipped.clear()  # a line that is too long is met again
        if len(lines) == 2 and lines[0].endswith("}") and lines[1].startswith("{"):
            return _read_lines(file)
    return _read_json(file)


def _read_lines(file: File) -> Iterator[Document | Problem]:
    for number, line in enumerate(file.lines(), start=1):
        if line.strip():
            yield _parse_line(line, f"line {number}", file.config.text_columns)


def _read_json(file: File) -> Iterator[Document | Problem]:
    requested = file.config.text_columns
    is_array = "".join(file.first_lines).lstrip().startswith("[")
    with file.text() as text:
        records = json_records(text)
        if not is_array:
            records = (record for value in records for record in _unwrapped(value, requested))
        for number, record in enumerate(records, start=1):
            if isinstance(record, str):
                yield _document({"text": record}, f"record {number}", (), "JSON")
            else:
                yield _document(record, f"record {number}", requested, "JSON")


def _unwrapped(value: Any, requested: tuple[str, ...]) -> list[Any]:
    """The records of an object such as {"version": 1, "data": […]}, or else the value itself."""
    if not isinstance(value, dict) or isinstance(_document(value, "", requested, ""), Document):
        return [value]
    arrays = [
        items
        for name, items in value.items()
        if name != "events" and isinstance(items, list) and items and isinstance(items[0], dict)
    ]
    with_text = [items for items in arrays if has_text_column(list(items[0]), requested)]
    return [record for items in with_text or arrays[:1] for record in items] or [value]


def _parse_line(line: str, place: str, requested: tuple[str, ...]) -> Document | Problem:
    try:
        record = _DECODER.decode(line)
    except (ValueError, RecursionError):
        return bad_record(place, "is not JSON")
    return _document(record, place, requested, "JSON Lines")


def _document(
    record: Any, place: str, requested: tuple[str, ...], read_as: str
) -> Document | Problem:
    if not isinstance(record, dict):
        return bad_record(place, "is not a JSON object")
    if "events" in record and not has_text_column(list(record), requested):
        return _chain(record, place)
    try:
        columns = choose_columns(tuple(record), requested)
    except UnreadableError as error:
        return bad_record(place, str(error))
    return columns.document(list(record.values()), place, read_as)


def _chain(record: dict[str, Any], place: str) -> Document | Problem:
    try:
        chain = parse_chain(record)
        # Only the tagger could find a string's verb, and reading a corpus runs no model.
        if not all(event.predicate for event in chain.events):
            raise InputError(
                'has an event that is a string: give each as {"predicate": …, "text": …}, '
                "or have them tagged as sentences with --set ingest.text_columns=events"
            )
        return chain.document()
    except InputError as error:
        return bad_record(place, str(error))
