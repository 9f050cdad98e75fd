"""JSON Lines: one document, or one ready-made chain, a line."""

import json
import re
from collections.abc import Iterator
from typing import Any

from thenwhat.corpus import columns
from thenwhat.corpus.document import Document, Problem, Unreadable, bad_record
from thenwhat.corpus.file import File
from thenwhat.corpus.ready_chains import listed_chain
from thenwhat.errors import InputError

_JSON = re.compile(r'\s*+(?P<array>\[)?\s*+\{\s*"[^"]*"\s*:')


def recognises(file: File) -> bool:
    """Prose may have a line of JSON above it, that describes it."""
    if not (start := _JSON.match("".join(file.head[:100]))):
        return False
    first, *rest = filter(None, map(str.strip, file.head))
    if start["array"] or not first.endswith("}") or not rest or rest[0].startswith("{"):
        return True
    found = _document(first, "", file.config.text_columns)
    return isinstance(found, Document) and not found.chain


def read(file: File) -> Iterator[Document | Problem]:
    if (start := _JSON.match("".join(file.head[:100]))) and start["array"]:
        raise Unreadable("it is one JSON array: save it as JSON Lines, an object on each line")
    for number, line in enumerate(file.lines(), start=1):
        if line.strip():
            yield _document(line, f"line {number}", file.config.text_columns)


def _document(line: str, place: str, wanted: tuple[str, ...]) -> Document | Problem:
    try:
        record = json.loads(line, strict=False)
    except (ValueError, RecursionError):
        return bad_record(place, "is not JSON")
    if not isinstance(record, dict):
        return bad_record(place, "is not a JSON object")
    if "events" in record and not columns.names_a_story([*record], wanted):
        return _chain(record, place)
    try:
        chosen = columns.choose(tuple(record), wanted)
    except Unreadable as error:
        return bad_record(place, str(error))
    return chosen.document([*record.values()], place, "JSON Lines")


def _chain(record: dict[str, Any], place: str) -> Document | Problem:
    try:
        chain = listed_chain(record)
        # Only the tagger could find a string's verb, and no model has a part in reading a corpus.
        if not all(event.predicate for event in chain.events):
            raise InputError(
                'has an event that is a string: give each as {"predicate": …, "text": …}, '
                "or have them tagged as sentences with --set ingest.text_columns=events"
            )
        return chain.document()
    except InputError as flaw:
        return bad_record(place, str(flaw))
