"""Brat standoff files: spans of a text, and typed relations between them."""

import re
from pathlib import Path
from typing import NamedTuple

from thenwhat.corpus.decoding import read_text
from thenwhat.errors import InputError
from thenwhat.text import Offsets

_SPAN = re.compile(r"(T\d+)\s+\S+ (\d+ \d+(?:;\d+ \d+)*)\s+(.*)")
_RELATION = re.compile(r"R\d+\s+(\S+) Arg1:(\S+) Arg2:(\S+)")


class Relation(NamedTuple):
    kind: str
    first: str
    second: str


class Annotated(NamedTuple):
    text: str
    spans: dict[str, list[Offsets]]  # a discontinuous span has several parts
    relations: list[Relation]


def read_brat(annotations: Path) -> Annotated:
    """Read a `.ann` file and the `.txt` beside it."""
    text = read_text(annotations.with_suffix(".txt"))
    spans, quoted, relations = {}, {}, []
    for number, line in enumerate(read_text(annotations).split("\n"), start=1):
        if span := _SPAN.match(line):
            edges = [int(edge) for edge in re.findall(r"\d+", span[2])]
            spans[span[1]] = list(zip(edges[::2], edges[1::2], strict=True))
            quoted[span[1]] = sorted(span[3].split())
        elif relation := _RELATION.match(line):
            relations.append(Relation(*relation.groups()))
        elif line.startswith(("T", "R")):
            raise InputError(f"Line {number} of {annotations} is not a brat span or relation.")
    # Offsets count the line ends that the text had when it was annotated, not those it has now.
    for candidate in (text, text.replace("\n", "\r\n")):
        if all(_words(candidate, parts) == quoted[name] for name, parts in spans.items()):
            return Annotated(candidate, spans, relations)
    raise InputError(f"The offsets in {annotations} do not match the text beside it.")


def _words(text: str, parts: list[Offsets]) -> list[str]:
    return sorted(word for start, end in parts for word in text[start:end].split())
