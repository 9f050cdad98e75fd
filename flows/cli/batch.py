"""`--input`: read one query from each line of a JSON Lines file, and answer them in batches."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from flows.cli.inputs import as_path
from thenwhat.corpus import limits
from thenwhat.corpus.encoding import read_text
from thenwhat.errors import InputError

Line = dict[str, Any]
Answerer = Callable[[Sequence[Line]], list[Line]]
_BATCH_SIZE = 32
_FORMAT_HINT = 'Give one object on each line, such as {"events": ["boil water", "pour the tea"]}.'


def read_lines(
    file: str, check: Callable[[Line], None], required_key: str | None
) -> dict[int, Line]:
    """Parse and check every line before the model loads. Returns them by line number."""
    with as_path(file) as path:
        text = read_text(path)
    lines = {}
    for number, line in _parse_lines(text, file):
        events = line.get("events") if isinstance(line, dict) else None
        if not isinstance(events, list):
            raise InputError(
                f'Line {number} of {file} has no "events" list of strings. {_FORMAT_HINT}'
            )
        if not all(map(_is_event, events)):
            raise InputError(
                f"Line {number} of {file} has an event that is neither a string nor an object with "
                '"predicate" and "text".'
            )
        if required_key and not _is_event(line.get(required_key)):
            raise InputError(f'Line {number} of {file} has no "{required_key}" that is a string.')
        with _naming_line(number, file):
            check(line)
        lines[number] = line
    return lines


def _parse_lines(text: str, file: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip():
            continue
        too_deep = f"Line {number} of {file} is nested too deeply."
        try:
            value = json.loads(line)
        except RecursionError:
            raise InputError(too_deep) from None
        except ValueError as error:
            cause = str(error).replace("line 1 ", "").partition(" (")[0]
            raise InputError(
                f"Line {number} of {file} is not JSON ({cause}). {_FORMAT_HINT}"
            ) from None
        if limits.is_too_deep(value):
            raise InputError(too_deep)
        yield number, value


def _is_event(value: object) -> bool:
    if isinstance(value, dict):
        return all(isinstance(value.get(key), str) for key in ("predicate", "text"))
    return isinstance(value, str)


def answer_lines(lines: dict[int, Line], answer: Answerer, file: str) -> Iterator[Line]:
    answer([])  # so that an error in the options is not blamed on a line
    if len(lines) > _BATCH_SIZE:
        _answer_batch(_hardest_lines(lines), answer, file)
    items = list(lines.items())
    for start in range(0, len(items), _BATCH_SIZE):
        yield from _answer_batch(dict(items[start : start + _BATCH_SIZE]), answer, file)


def _hardest_lines(lines: dict[int, Line]) -> dict[int, Line]:
    """The lines most likely to exceed the model's limits, to try before printing anything."""
    measures: list[Callable[[Line], int]] = [
        lambda line: len(line["events"]),
        lambda line: sum(len(_text(event)) for event in [*line["events"], line.get("event")]),
        lambda line: not isinstance(line.get("context"), str | None),
    ]
    chosen = (max(lines.items(), key=lambda item: measure(item[1])) for measure in measures)
    return dict(sorted(chosen, key=lambda item: item[0]))


def _text(event: object) -> str:
    text = event.get("text") if isinstance(event, dict) else event
    return text if isinstance(text, str) else ""


def _answer_batch(lines: dict[int, Line], answer: Answerer, file: str) -> list[Line]:
    try:
        answers = answer(list(lines.values()))
    except InputError:
        answers = []
        for number, line in lines.items():  # one at a time, to name the line at fault
            with _naming_line(number, file):
                answers += answer([line])
    return [line | result for line, result in zip(lines.values(), answers, strict=True)]


@contextmanager
def _naming_line(number: int, file: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Line {number} of {file}: {error}") from None
