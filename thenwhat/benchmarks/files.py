"""Strict readers for benchmark files. Any error stops the run, so that no example goes missing."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

from thenwhat.corpus.encoding import read_text
from thenwhat.corpus.readers.delimited import best_header
from thenwhat.errors import InputError


def read_xml(path: Path) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(read_text(path).lstrip())
    except ElementTree.ParseError as error:
        raise InputError(f"{path} is not XML ({error}).") from None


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
