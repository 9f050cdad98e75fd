"""JSON Lines: each line is a document or a ready-made chain."""

import json
import re
from collections.abc import Iterator
from typing import Any

from thenwhat.corpus.document import Document, Problem, UnreadableError, bad_record
from thenwhat.corpus.file import File
from thenwhat.corpus.readers.columns import choose_columns, has_text_column
from thenwhat.corpus.ready_chains import parse_chain
from thenwhat.errors import InputError

_JSON = re.compile(r'\s*+(?P<array>\[)?\s*+\{\s*"[^"]*"\s*:')


def recognises(file: File) -> bool:
    """Whether a text file is JSON Lines, and not prose below one line of JSON metadata."""
    if not (start := _JSON.match("".join(file.first_lines[:100]))):
        return False
    first, *rest = filter(None, map(str.strip, file.first_lines))
    if start["array"] or not first.endswith("}") or not rest or rest[0].startswith("{"):
        return True
    result = _document(first, "", file.config.text_columns)
    return isinstance(result, Document) and not result.chain


def read(file: File) -> Iterator[Document | Problem]:
    if (start := _JSON.match("".join(file.first_lines[:100]))) and start["array"]:
        raise UnreadableError("it is one JSON array: save it as JSON Lines, an object on each line")
    for number, line in enumerate(file.lines(), start=1):
        if line.strip():
            yield _document(line, f"line {number}", file.config.text_columns)


def _document(line: str, place: str, requested: tuple[str, ...]) -> Document | Problem:
    try:
        record = json.loads(line, strict=False)
    except (ValueError, RecursionError):
        return bad_record(place, "is not JSON")
    if not isinstance(record, dict):
        return bad_record(place, "is not a JSON object")
    if "events" in record and not has_text_column(list(record), requested):
        return _chain(record, place)
    try:
        columns = choose_columns(tuple(record), requested)
    except UnreadableError as error:
        return bad_record(place, str(error))
    return columns.document(list(record.values()), place, "JSON Lines")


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
