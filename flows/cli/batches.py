"""`--input`: a question on each line, answered on a line of its own."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from flows.cli.piped_files import as_path
from thenwhat.corpus.decoding import read_text
from thenwhat.errors import InputError

Line = dict[str, Any]
Answering = Callable[[Sequence[Line]], list[Line]]
_LINES_AT_A_TIME = 32
_FORM = 'Give one object on each line, such as {"events": ["boil water", "pour the tea"]}.'


def read_lines(file: str, also_needs: str | None = None) -> dict[int, Line]:
    """Every line is checked before the model loads, so a bad one costs no time."""
    with as_path(file) as path:
        text = read_text(path)
    lines = {}
    for number, line in _values(text, file):
        listed = line.get("events") if isinstance(line, dict) else None
        if not isinstance(listed, list):
            raise InputError(f'Line {number} of {file} has no "events" list of strings. {_FORM}')
        if not all(map(_is_event, listed)):
            raise InputError(
                f"Line {number} of {file} has an event that is neither a string nor an object with "
                '"predicate" and "text".'
            )
        if also_needs and not _is_event(line.get(also_needs)):
            raise InputError(f'Line {number} of {file} has no "{also_needs}" that is a string.')
        lines[number] = line
    return lines


def _values(text: str, file: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(text.split("\n"), start=1):
        try:
            yield from [(number, json.loads(line))] if line.strip() else []
        except ValueError as error:
            cause = str(error).replace("line 1 ", "").partition(" (")[0]
            raise InputError(f"Line {number} of {file} is not JSON ({cause}). {_FORM}") from None


def _is_event(value: object) -> bool:
    if isinstance(value, dict):
        return all(isinstance(value.get(key), str) for key in ("predicate", "text"))
    return isinstance(value, str)


def answered(lines: dict[int, Line], answer: Answering, file: str) -> Iterator[Line]:
    answer([])  # a bad option is no line's fault
    numbers = [*lines]
    for start in range(0, len(numbers), _LINES_AT_A_TIME):
        yield from _some(lines, numbers[start : start + _LINES_AT_A_TIME], answer, file)


def _some(
    lines: dict[int, Line], numbers: list[int], answer: Answering, file: str
) -> Iterator[Line]:
    try:
        found = answer([lines[number] for number in numbers])
    except InputError as error:
        if len(numbers) == 1:
            raise InputError(f"Line {numbers[0]} of {file}: {error}") from None
        for number in numbers:
            yield from _some(lines, [number], answer, file)
    else:
        yield from (lines[number] | one for number, one in zip(numbers, found, strict=True))
