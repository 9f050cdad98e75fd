"""Strict readers for benchmark files. Any error stops the run, so that no example goes missing."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from thenwhat.corpus.encoding import read_text
from thenwhat.corpus.readers.delimited import best_header
from thenwhat.errors import InputError
from thenwhat.text import Offsets

_SPAN = re.compile(r"(T\d+)\s+\S+ (\d+ \d+(?:;\d+ \d+)*)\s+(.*)")
_EVENT = re.compile(r"(E\d+)\s+\S+:(T\d+)")
_RELATION = re.compile(r"R\d+\s+(\S+) Arg1:(\S+) Arg2:(\S+)")


class Relation(NamedTuple):
    kind: str
    first: str
    second: str


class Annotated(NamedTuple):
    text: str
    spans: dict[str, list[Offsets]]  # a discontinuous span has several parts
    triggers: dict[str, str]  # the span of each event, where relations join events and not spans
    relations: list[Relation]


def read_xml(path: Path) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(read_text(path).lstrip())
    except ElementTree.ParseError as error:
        raise InputError(f"{path} is not XML ({error}).") from None


def read_json_lines(file: Path) -> list[tuple[int, Any]]:
    """The line number and the value of each line that is not blank."""
    lines = enumerate(read_text(file).split("\n"), start=1)
    return [(number, parse_json(line, file, number)) for number, line in lines if line.strip()]


def parse_json(text: str, file: Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise InputError(f"Line {line} of {file} is not JSON.") from None


def read_columns(file: Path, names: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number of each row of a CSV file, and its cells in the named columns."""
    text = read_text(file)
    required = [name.lower() for name in names]
    header_line, delimiter, header = best_header(text, required, lambda name: name.strip().lower())
    if missing := [name for name in names if name.lower() not in header]:
        raise InputError(f"{file} has no column {missing[0]}.")
    positions = [header.index(name) for name in required]
    lines = islice(io.StringIO(text), header_line, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            if not "".join(cells).strip():
                continue
            line = header_line + reader.line_num
            if len(cells) <= max(positions) or "".join(cells[len(header) :]).strip():
                raise InputError(
                    f"Line {line} of {file} has {len(cells)} cells, not {len(header)}."
                )
            yield line, [cells[position] for position in positions]
    except csv.Error as error:
        line = header_line + reader.line_num
        raise InputError(f"Line {line} of {file} is not CSV ({error}).") from None


def read_brat(annotations: Path) -> Annotated:
    """Read a `.ann` file and the `.txt` beside it."""
    text = read_text(annotations.with_suffix(".txt"))
    spans, quoted, triggers, relations = {}, {}, {}, []
    for number, line in enumerate(read_text(annotations).split("\n"), start=1):
        if span := _SPAN.match(line):
            edges = [int(edge) for edge in re.findall(r"\d+", span[2])]
            spans[span[1]] = list(zip(edges[::2], edges[1::2], strict=True))
            quoted[span[1]] = sorted(span[3].split())
        elif event := _EVENT.match(line):
            triggers[event[1]] = event[2]
        elif relation := _RELATION.match(line):
            relations.append(Relation(*relation.groups()))
        elif line.startswith(("T", "R")):
            raise InputError(f"Line {number} of {annotations} is not a brat span or relation.")
    # Offsets count the line ends that the text had when it was annotated, not those it has now.
    for candidate in (text, text.replace("\n", "\r\n")):
        if all(_words(candidate, parts) == quoted[name] for name, parts in spans.items()):
            return Annotated(candidate, spans, triggers, relations)
    raise InputError(f"The offsets in {annotations} do not match the text beside it.")


def _words(text: str, parts: list[Offsets]) -> list[str]:
    return sorted(word for start, end in parts for word in text[start:end].split())
