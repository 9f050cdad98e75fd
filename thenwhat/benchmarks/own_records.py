"""The records of a user's benchmark file, each checked."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from thenwhat.corpus import FORMATS, suffix_of
from thenwhat.corpus.document import UnreadableError
from thenwhat.corpus.encoding import read_text
from thenwhat.corpus.file import File
from thenwhat.corpus.readers import pickles
from thenwhat.corpus.ready_chains import ReadyChain, parse_chain, parse_event, parse_id, plain_text
from thenwhat.errors import InputError
from thenwhat.types import Event

_ASKED = "question_event_in_context_idx"
_LIST_THEN_LIST = re.compile(r"\s*\[.*\]\s*\n\s*\[")  # as lines, and so no one JSON list


class Question(NamedTuple):
    events: list[Event]  # the context, and then the answer
    name: str | None
    sentences: Sequence[str]
    asked: int
    is_after: bool


Record = ReadyChain | Question


def read_records(file: Path) -> Iterator[Record]:
    first = None
    for place, value in _values(file):
        try:
            if not isinstance(value, dict):
                raise InputError("is not a JSON object")
            layout = next(filter(value.__contains__, _LAYOUTS), first or "events")
            if layout != (first := first or layout):
                raise InputError(f'has "{layout}", where those before it have "{first}"')
            yield _LAYOUTS[layout](value)
        except InputError as flaw:
            raise InputError(f"{place} of {file} {flaw}.") from None


def _values(file: Path) -> list[tuple[str, Any]]:
    """Of a pickled list, a JSON list or JSON Lines, each with its place."""
    packed = File.on_disk(file)
    try:
        if pickles.recognises(packed) or suffix_of(file) in FORMATS["pickle"].suffixes:
            return _numbered([*pickles.load_records(packed)])
    except UnreadableError as error:
        raise InputError(f"{file}: {error}.") from None
    text = read_text(file)
    if text.lstrip().startswith("[") and not _LIST_THEN_LIST.match(text):
        return _numbered(_parsed(text, file))
    lines = enumerate(text.split("\n"), start=1)
    return [(f"Line {at}", _parsed(line, file, at)) for at, line in lines if line.strip()]


def _numbered(values: list[Any]) -> list[tuple[str, Any]]:
    return [(f"Record {number}", value) for number, value in enumerate(values, start=1)]


def _parsed(text: str, file: Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise InputError(f"Line {line} of {file} is not JSON.") from None


def _chain(record: dict[str, Any]) -> ReadyChain:
    chain = parse_chain(record)
    if len(chain.events) < 2:
        raise InputError("has fewer than two events")
    return chain._replace(sentences=_told(record, "text"))


def _question(record: dict[str, Any]) -> Question:
    context, asked, relation = map(record.get, ("context_events", _ASKED, "temp_rel"))
    if not isinstance(context, list) or "candidate_event" not in record:
        raise InputError('needs a "context_events" list and a "candidate_event"')
    if type(asked) is not int or not 0 <= asked < len(context):
        raise InputError(f'has no "{_ASKED}" that is the index of a context event')
    if str(relation).upper() not in ("BEFORE", "AFTER"):
        raise InputError('has no "temp_rel" of BEFORE or AFTER')
    events = [*map(_either_event, [*context, record["candidate_event"]])]
    is_after = str(relation).upper() == "AFTER"
    return Question(events, parse_id(record), _told(record, "context"), asked, is_after)


def _either_event(given: object) -> Event:
    is_theirs = isinstance(given, dict) and "V_toks" in given
    return pickles.parse_event(given) if is_theirs else parse_event(given)


def _told(record: dict[str, Any], key: str) -> list[str]:
    """The story's text, which may be a list of its sentences."""
    given = record.get(key) or []
    pieces = given if isinstance(given, list) else [given]
    if not all(isinstance(piece, str) for piece in pieces):
        raise InputError(f'has something other than text in "{key}"')
    return [*filter(None, map(plain_text, pieces))]


# By the key that tells each from the others.
_LAYOUTS: dict[str, Callable[[dict[str, Any]], Record]] = {
    "varg_seq": pickles.parse_chain,
    "context_events": _question,
    "events": _chain,
}
