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


def read_lines(file: str, also_needs: str | None = None) -> dict[int, Line]:
    """Every line is checked before the model loads, so a bad one costs no time."""
    with as_path(file) as path:
        texts = read_text(path).split("\n")
    lines = {}
    for number, text in enumerate(texts, start=1):
        if not text.strip():
            continue
        try:
            line = json.loads(text)
        except ValueError:
            raise InputError(f"Line {number} of {file} is not JSON.") from None
        listed = line.get("events") if isinstance(line, dict) else None
        if not isinstance(listed, list):
            raise InputError(f'Line {number} of {file} has no "events" list of strings.')
        if not all(map(_is_event, listed)):
            raise InputError(
                f"Line {number} of {file} has an event that is neither a string nor an object with "
                '"predicate" and "text".'
            )
        if also_needs and not _is_event(line.get(also_needs)):
            raise InputError(f'Line {number} of {file} has no "{also_needs}".')
        lines[number] = line
    return lines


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
