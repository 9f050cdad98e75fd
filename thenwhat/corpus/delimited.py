"""CSV and TSV: one document a row, below a header that may have a title above it."""

import ast
import csv
import json
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from thenwhat.corpus import limits
from thenwhat.corpus.document import Document, Problem, bad_record
from thenwhat.corpus.file import File
from thenwhat.corpus.headers import NO_DELIMITER, Layout, find_header, find_layout

csv.field_size_limit(limits.LINE_CHARACTERS)

_STRING = "|".join(rf"""{quote}(?:[^{quote}\\]|\\[\\'"nrtxuU])*+{quote}""" for quote in "'\"")
_LIST = re.compile(rf"\[(?:(?:{_STRING}),?\s*+)++\]")


class _Row(NamedTuple):
    line: int
    cells: list[str]
    is_sound: bool  # otherwise its quotes do not pair up, and it is split at every delimiter


def recognises(file: File) -> bool:
    """Excel saves tabs as `.txt`. Prose has a space after its commas, and a header has none."""
    layout = find_header(file.head[:10], file.config)
    if layout is None or len(layout.names) < 2:
        return False
    line = file.head[layout.line - 1].strip()
    if layout.delimiter not in line or f"{layout.delimiter} " in line:
        return False
    # A book may begin with a table, such as its contents.
    rows = csv.reader(filter(str.strip, file.head[layout.line :]), delimiter=layout.delimiter)
    fits = [1 < len(cells) <= len(layout.names) for cells in rows]
    return sum(fits) > len(fits) / 2


def read(file: File) -> Iterator[Document | Problem]:
    if not "".join(file.head).strip():
        return
    layout, columns = find_layout(file.head, file.config)
    width, read_as = len(layout.names), layout.describe()
    rows = _rows(islice(file.lines(), layout.line, None), layout)
    for line, cells, is_sound in rows:
        place = f"line {line}"
        # Files joined with `cat` repeat their header.
        if not "".join(cells).strip() or cells == layout.names:
            continue
        # Programs that write tabs often quote nothing, so there a quote is only text.
        if not (is_sound or (layout.delimiter in ("\t", NO_DELIMITER) and len(cells) == width)):
            yield bad_record(place, "has a quotation mark that is not closed or not doubled")
        elif "".join(cells[width:]).strip():
            yield bad_record(place, f"has {len(cells)} cells, not {width}: quote the text")
        else:
            record: list[object] = [*cells, *[""] * (width - len(cells))]
            for at in columns.texts:
                record[at] = _sentences_or_text(str(record[at]))
            yield columns.document(record, place, read_as)


def _sentences_or_text(cell: str) -> list[str] | str:
    """pandas writes a list as Python prints it, and an array the same without commas."""
    if _LIST.fullmatch(cell):
        with suppress(ValueError):
            return list(json.loads(cell))
        with suppress(ValueError, SyntaxError):
            return [ast.literal_eval(one) for one in re.findall(_STRING, cell)]
    return cell


def _are_rows_of_their_own(lines: list[str], layout: Layout) -> bool:
    """Between unquoted tabs, a quote that opens one row and one that ends a later row pair up."""
    tabs = len(layout.names) - 1
    is_in_doubt = len(lines) > 1 and layout.delimiter == "\t"
    return is_in_doubt and all(
        line.count("\t") == tabs and line[0] != "\t" for line in lines if line.strip()
    )


def _rows(lines: Iterable[str], layout: Layout) -> Iterator[_Row]:
    """A stray quote costs its own line only: those that it swallowed are read again."""
    source, number = iter(lines), layout.line + 1
    taken: list[str] = []
    again: deque[str] = deque()

    def next_line() -> str | None:
        line = again.popleft() if again else next(source, None)
        taken.extend([line] if line else [])
        return line

    while True:
        reader = csv.reader(
            iter(next_line, None), delimiter=layout.delimiter, skipinitialspace=True, strict=True
        )
        try:
            for cells in reader:
                if _are_rows_of_their_own(taken, layout):
                    raise csv.Error
                yield _Row(number, cells, True)
                number += len(taken)
                taken.clear()
            return
        except csv.Error:
            yield _Row(number, taken[0].rstrip("\n").split(layout.delimiter), False)
            number += 1
            again.extendleft(reversed(taken[1:]))
            taken.clear()
