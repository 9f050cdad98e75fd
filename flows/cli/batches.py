"""`--input`: a question on each line, answered on a line of its own."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from flows.cli.piped_files import as_path
from thenwhat.corpus import limits
from thenwhat.corpus.decoding import read_text
from thenwhat.errors import InputError

Line = dict[str, Any]
Answering = Callable[[Sequence[Line]], list[Line]]
_BATCH_LINES = 32
_FORM = 'Give one object on each line, such as {"events": ["boil water", "pour the tea"]}.'


def read_lines(file: str, check: Callable[[Line], None], also_needs: str | None) -> dict[int, Line]:
    """Parse and check every line, by its number. This comes before the model loads."""
    with as_path(file) as path:
        text = read_text(path)
    lines = {}
    for number, line in _values(text, file):
        events = line.get("events") if isinstance(line, dict) else None
        if not isinstance(events, list):
            raise InputError(f'Line {number} of {file} has no "events" list of strings. {_FORM}')
        if not all(map(_is_event, events)):
            raise InputError(
                f"Line {number} of {file} has an event that is neither a string nor an object with "
                '"predicate" and "text".'
            )
        if also_needs and not _is_event(line.get(also_needs)):
            raise InputError(f'Line {number} of {file} has no "{also_needs}" that is a string.')
        with _naming_line(number, file):
            check(line)
        lines[number] = line
    return lines


def _values(text: str, file: str) -> Iterator[tuple[int, Any]]:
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
            raise InputError(f"Line {number} of {file} is not JSON ({cause}). {_FORM}") from None
        if limits.is_too_deep(value):
            raise InputError(too_deep)
        yield number, value


def _is_event(value: object) -> bool:
    if isinstance(value, dict):
        return all(isinstance(value.get(key), str) for key in ("predicate", "text"))
    return isinstance(value, str)


def answered(lines: dict[int, Line], answer: Answering, file: str) -> Iterator[Line]:
    answer([])  # a bad option is no line's fault
    if len(lines) > _BATCH_LINES:
        _answer_batch(_most_demanding(lines), answer, file)
    items = list(lines.items())
    for start in range(0, len(items), _BATCH_LINES):
        yield from _answer_batch(dict(items[start : start + _BATCH_LINES]), answer, file)


def _most_demanding(lines: dict[int, Line]) -> dict[int, Line]:
    """The lines to try before any output, as only the model knows its limits and what it reads."""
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


def _answer_batch(lines: dict[int, Line], answer: Answering, file: str) -> list[Line]:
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
