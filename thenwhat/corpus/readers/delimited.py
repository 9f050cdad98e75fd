"""CSV and TSV: one document a row, below a header that may have a title above it."""

import ast
import csv
import json
import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from thenwhat.corpus import limits
from thenwhat.corpus.config import DELIMITERS, ReadingConfig
from thenwhat.corpus.document import Document, Problem, UnreadableError, bad_record
from thenwhat.corpus.file import File
from thenwhat.corpus.readers import records
from thenwhat.corpus.readers.records import Columns

# MERGED Where a CSV file's header is, and what parts its cells.
# For a single column, where a comma is only a comma.
NO_DELIMITER = "\x1f"
_LINES_SEARCHED = 50
_PROSE = re.compile(r"""\w \w.{0,200}[a-z]{2}[.!?]""")


class Layout(NamedTuple):
    line: int  # of the header, or 0 if there is none
    delimiter: str
    names: list[str]

    def describe(self) -> str:
        kind = next((name for name, mark in DELIMITERS.items() if mark == self.delimiter), None)
        header = f"header on line {self.line}" if self.line else "no header"
        return f"{f'{kind}-separated' if kind else 'one column'}, {header}"


def find_layout(head: list[str], config: ReadingConfig) -> tuple[Layout, Columns]:
    layout = find_header(head, config)
    if layout is None and any(name.isdecimal() for name in config.text_columns):
        layout = _without_a_header(head, config)
    if layout is None:
        # Its likeliest header, for the message that lists its columns.
        candidates = islice(header_candidates(head, config.delimiter), 20)
        layout = max(candidates, key=_fullness, default=Layout(0, ",", []))
        if _has_prose(layout):
            raise UnreadableError(
                "it has no header: give the text's column by its number, from 1, "
                "with --set ingest.text_columns=NUMBER",
                "ambiguous file",
            )
    try:
        return layout, records.choose(tuple(layout.names), config.text_columns)
    except UnreadableError as error:
        raise UnreadableError(f"it {error}", error.reason) from None


def find_header(head: list[str], config: ReadingConfig) -> Layout | None:
    """A title may be "Stories" too, so it is the fullest row above the text that names a story."""
    found: list[Layout] = []
    for row in header_candidates(head, config.delimiter):
        if found and row.line > found[0].line and _has_prose(row):
            break
        if records.names_a_story(row.names, config.text_columns) and not _is_data(row, config):
            # A title such as "Stories, as told, 1920" has spaces where a header has none.
            if len(row.names) > 1 and not _is_spaced(row, head):
                found = [one for one in found if one.line == row.line or not _is_spaced(one, head)]
            found.append(row)
    return max(found, key=lambda row: (len(row.names), _fullness(row)), default=None)


def _is_spaced(row: Layout, head: list[str]) -> bool:
    return f"{row.delimiter} " in head[row.line - 1]


def _is_data(row: Layout, config: ReadingConfig) -> bool:
    """With no header, row 2 may well have a cell "2", and that may be the column asked for."""
    numbers = {name for name in row.names if name.isdecimal()}
    if numbers.intersection(config.text_columns):
        return _has_prose(row) or any(len(name.split()) > 2 for name in row.names)
    return bool(numbers) and _has_prose(row)


def _fullness(row: Layout) -> int:
    return 0 if _has_prose(row) else sum(bool(name.strip()) for name in row.names)


def _has_prose(row: Layout) -> bool:
    return any(map(_PROSE.search, row.names))


def header_candidates(lines: Sequence[str], delimiter: str | None = None) -> Iterator[Layout]:
    """Each of a table's first lines, split at each delimiter that it holds.

    This is how every reader of tables finds the delimiter: it takes the candidate that has the
    column names that it knows.
    """
    for number, line in enumerate(lines[:_LINES_SEARCHED], start=1):
        if line.strip():
            for mark in [mark for mark in _delimiters(delimiter) if mark in line] or [NO_DELIMITER]:
                names = next(csv.reader([line], delimiter=mark, skipinitialspace=True))
                yield Layout(number, mark, names)


def best_header(text: str, required: Collection[str], normalize: Callable[[str], str]) -> Layout:
    """The first line with the most of the `required` columns, its names normalized."""
    lines = text.split("\n", _LINES_SEARCHED)
    candidates = (
        row._replace(names=[normalize(name) for name in row.names])
        for row in header_candidates(lines)
    )
    return max(
        candidates,
        key=lambda row: sum(name in row.names for name in required),
        default=Layout(0, ",", []),
    )


def _without_a_header(head: list[str], config: ReadingConfig) -> Layout:
    """The delimiter is the one that gives every row the same number of cells."""
    lines, fitting = [f"{line}\n" for line in head if line.strip()], {}
    for mark in _delimiters(config.delimiter):
        rows = list(csv.reader(lines, delimiter=mark, skipinitialspace=True))
        widths = [len(row) for row in (rows[:-1] or rows)]
        if config.delimiter or min(widths) == max(widths) > 1:
            fitting[mark] = max(widths, key=widths.count)
    if not fitting and "1" in config.text_columns and len(config.text_columns) == 1:
        fitting[NO_DELIMITER] = 1
    if len(fitting) != 1:
        raise UnreadableError(
            "it has no header to show what parts its cells: say so with "
            f"--set ingest.delimiter=NAME ({', '.join(DELIMITERS)})",
            "ambiguous file",
        )
    [(mark, width)] = fitting.items()
    return Layout(0, mark, [str(number) for number in range(1, width + 1)])


def _delimiters(name: str | None) -> list[str]:
    return [DELIMITERS[name]] if name else [*DELIMITERS.values()]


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
