"""Read and validate the records of a user's benchmark file: JSON, JSON Lines or a pickle."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from thenwhat.benchmarks.files import parse_json, read_json_lines
from thenwhat.corpus import FORMATS
from thenwhat.corpus.document import UnreadableError
from thenwhat.corpus.encoding import read_text
from thenwhat.corpus.file import File
from thenwhat.corpus.names import suffix_of
from thenwhat.corpus.readers import pickles
from thenwhat.corpus.ready_chains import ReadyChain, parse_chain, parse_event, parse_id, plain_text
from thenwhat.errors import InputError
from thenwhat.types import Event

_ASKED = "question_event_in_context_idx"
_LIST_THEN_LIST = re.compile(r"\s*\[.*\]\s*\n\s*\[")  # JSON Lines of lists, not one JSON list


class Question(NamedTuple):
    events: list[Event]  # the context, and then the answer
    name: str | None
    sentences: Sequence[str]
    asked: int
    is_after: bool


Record = ReadyChain | Question


def read_records(file: Path) -> Iterator[Record]:
    first = None
    for location, value in _values(file):
        try:
            if not isinstance(value, dict):
                raise InputError("is not a JSON object")
            layout = next((key for key in _LAYOUTS if key in value), first or "events")
            if layout != (first := first or layout):
                raise InputError(f'has "{layout}", where those before it have "{first}"')
            yield _LAYOUTS[layout](value)
        except InputError as error:
            raise InputError(f"{location} of {file} {error}.") from None


def _values(file: Path) -> list[tuple[str, Any]]:
    """Each value in the file, with its location for error messages."""
    source = File.on_disk(file)
    try:
        if pickles.recognises(source) or suffix_of(file) in FORMATS["pickle"].suffixes:
            return _numbered(list(pickles.load_records(source)))
    except UnreadableError as error:
        raise InputError(f"{file}: {error}.") from None
    text = read_text(file)
    if text.lstrip().startswith("[") and not _LIST_THEN_LIST.match(text):
        return _numbered(parse_json(text, file))
    return [(f"Line {number}", value) for number, value in read_json_lines(file)]


def _numbered(values: list[Any]) -> list[tuple[str, Any]]:
    return [(f"Record {number}", value) for number, value in enumerate(values, start=1)]


def _parse_chain(record: dict[str, Any]) -> ReadyChain:
    chain = parse_chain(record)
    if len(chain.events) < 2:
        raise InputError("has fewer than two events")
    return chain._replace(sentences=_sentences(record, "text"))


def _parse_question(record: dict[str, Any]) -> Question:
    context, asked, relation = map(record.get, ("context_events", _ASKED, "temp_rel"))
    if not isinstance(context, list) or "candidate_event" not in record:
        raise InputError('needs a "context_events" list and a "candidate_event"')
    if type(asked) is not int or not 0 <= asked < len(context):
        raise InputError(f'has no "{_ASKED}" that is the index of a context event')
    if str(relation).upper() not in ("BEFORE", "AFTER"):
        raise InputError('has no "temp_rel" of BEFORE or AFTER')
    events = [_parse_event(value) for value in [*context, record["candidate_event"]]]
    is_after = str(relation).upper() == "AFTER"
    return Question(events, parse_id(record), _sentences(record, "context"), asked, is_after)


def _parse_event(value: object) -> Event:
    is_authors_format = isinstance(value, dict) and "V_toks" in value
    return pickles.parse_event(value) if is_authors_format else parse_event(value)


def _sentences(record: dict[str, Any], key: str) -> list[str]:
    """The story's text, which may be a list of its sentences."""
    value = record.get(key) or []
    pieces = value if isinstance(value, list) else [value]
    if not all(isinstance(piece, str) for piece in pieces):
        raise InputError(f'has something other than text in "{key}"')
    return [text for piece in pieces if (text := plain_text(piece))]


# The parser of each record layout, by the key that identifies it.
_LAYOUTS: dict[str, Callable[[dict[str, Any]], Record]] = {
    "varg_seq": pickles.parse_chain,
    "context_events": _parse_question,
    "events": _parse_chain,
}
