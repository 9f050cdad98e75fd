"""CSV and TSV: each row is a document. Also finds the header and the delimiter of any table."""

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
from thenwhat.corpus.readers.columns import Columns, choose_columns, has_text_column

# For a single column, where a comma is only a comma.
_NO_DELIMITER = "\x1f"
_LINES_SEARCHED = 50
_PROSE = re.compile(r"""\w \w.{0,200}[a-z]{2}[.!?]""")
_STRING = "|".join(rf"""{quote}(?:[^{quote}\\]|\\[\\'"nrtxuU])*+{quote}""" for quote in "'\"")
_LIST = re.compile(rf"\[(?:(?:{_STRING}),?\s*+)++\]")

csv.field_size_limit(limits.LINE_CHARACTERS)


class Layout(NamedTuple):
    """Where a table's header is, what separates its cells, and its columns' names."""

    line: int  # of the header, or 0 if there is none
    delimiter: str
    names: list[str]

    def describe(self) -> str:
        kind = {delimiter: name for name, delimiter in DELIMITERS.items()}.get(self.delimiter)
        header = f"header on line {self.line}" if self.line else "no header"
        return f"{kind}-separated, {header}" if kind else f"one column, {header}"


class _Row(NamedTuple):
    line: int
    cells: list[str]
    is_well_formed: bool  # otherwise its quotes do not pair up, so it is split at every delimiter


def recognises(file: File) -> bool:
    """Whether a text file is a table. Prose has a space after its commas; a header has none."""
    layout = _find_header(file.first_lines[:10], file.config)
    if layout is None or len(layout.names) < 2:
        return False
    line = file.first_lines[layout.line - 1].strip()
    if layout.delimiter not in line or f"{layout.delimiter} " in line:
        return False
    # A book may begin with a table, such as its contents.
    rows = csv.reader(
        filter(str.strip, file.first_lines[layout.line :]), delimiter=layout.delimiter
    )
    fits = [1 < len(cells) <= len(layout.names) for cells in rows]
    return sum(fits) > len(fits) / 2


def read(file: File) -> Iterator[Document | Problem]:
    if not "".join(file.first_lines).strip():
        return
    layout, columns = _find_layout(file.first_lines, file.config)
    width, read_as = len(layout.names), layout.describe()
    rows = _rows(islice(file.lines(), layout.line, None), layout)
    for line, cells, is_well_formed in rows:
        place = f"line {line}"
        # Files joined with `cat` repeat their header.
        if not "".join(cells).strip() or cells == layout.names:
            continue
        # Programs that write tabs often quote nothing, so there a quote is only text.
        is_unquoted = layout.delimiter in ("\t", _NO_DELIMITER) and len(cells) == width
        if not (is_well_formed or is_unquoted):
            yield bad_record(place, "has a quotation mark that is not closed or not doubled")
        elif "".join(cells[width:]).strip():
            yield bad_record(place, f"has {len(cells)} cells, not {width}: quote the text")
        else:
            record: list[object] = [*cells, *[""] * (width - len(cells))]
            for i in columns.texts:
                record[i] = _sentences_or_text(str(record[i]))
            yield columns.document(record, place, read_as)


def best_header(text: str, required: Collection[str], normalize: Callable[[str], str]) -> Layout:
    """The first line with the most of the `required` columns, its names normalized."""
    lines = text.split("\n", _LINES_SEARCHED)
    candidates = (
        row._replace(names=[normalize(name) for name in row.names])
        for row in _header_candidates(lines)
    )
    return max(
        candidates,
        key=lambda row: sum(name in row.names for name in required),
        default=Layout(0, ",", []),
    )


def find_delimiter(line: str, fits: Callable[[list[str]], bool]) -> str | None:
    """The delimiter that splits a row into cells that fit, for a table that may have no header."""
    return next((row.delimiter for row in _header_candidates([line]) if fits(row.names)), None)


def _find_layout(head: list[str], config: ReadingConfig) -> tuple[Layout, Columns]:
    layout = _find_header(head, config)
    if layout is None and any(name.isdecimal() for name in config.text_columns):
        layout = _headerless_layout(head, config)
    if layout is None:
        # Its likeliest header, for the message that lists its columns.
        candidates = islice(_header_candidates(head, config.delimiter), 20)
        layout = max(candidates, key=_filled_cells, default=Layout(0, ",", []))
        if _has_prose(layout):
            raise UnreadableError(
                "it has no header: give the text's column by its number, from 1, "
                "with --set ingest.text_columns=NUMBER",
                "ambiguous file",
            )
    try:
        return layout, choose_columns(tuple(layout.names), config.text_columns)
    except UnreadableError as error:
        raise UnreadableError(f"it {error}", error.reason) from None


def _find_header(head: list[str], config: ReadingConfig) -> Layout | None:
    """The fullest row above the data that names a text column. A title may name one too."""
    headers: list[Layout] = []
    for row in _header_candidates(head, config.delimiter):
        if headers and row.line > headers[0].line and _has_prose(row):
            break
        if has_text_column(row.names, config.text_columns) and not _is_data(row, config):
            # A title such as "Stories, as told, 1920" has spaces where a header has none.
            if len(row.names) > 1 and not _is_spaced(row, head):
                headers = [
                    header
                    for header in headers
                    if header.line == row.line or not _is_spaced(header, head)
                ]
            headers.append(row)
    return max(headers, key=lambda row: (len(row.names), _filled_cells(row)), default=None)


def _is_spaced(row: Layout, head: list[str]) -> bool:
    return f"{row.delimiter} " in head[row.line - 1]


def _is_data(row: Layout, config: ReadingConfig) -> bool:
    """Whether a row is data, though one of its cells is the column number that was asked for."""
    numbers = {name for name in row.names if name.isdecimal()}
    if numbers.intersection(config.text_columns):
        return _has_prose(row) or any(len(name.split()) > 2 for name in row.names)
    return bool(numbers) and _has_prose(row)


def _filled_cells(row: Layout) -> int:
    return 0 if _has_prose(row) else sum(bool(name.strip()) for name in row.names)


def _has_prose(row: Layout) -> bool:
    return any(_PROSE.search(name) for name in row.names)


def _header_candidates(lines: Sequence[str], delimiter_name: str | None = None) -> Iterator[Layout]:
    """Each of a table's first lines, split at each delimiter that it holds.

    This is how every reader of tables finds the delimiter: it takes the candidate that has the
    column names that it knows.
    """
    for number, line in enumerate(lines[:_LINES_SEARCHED], start=1):
        if line.strip():
            present = [delimiter for delimiter in _delimiters(delimiter_name) if delimiter in line]
            for delimiter in present or [_NO_DELIMITER]:
                names = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                yield Layout(number, delimiter, names)


def _headerless_layout(head: list[str], config: ReadingConfig) -> Layout:
    """Take the delimiter that gives every row the same number of cells."""
    lines, width_by_delimiter = [f"{line}\n" for line in head if line.strip()], {}
    for delimiter in _delimiters(config.delimiter):
        rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
        widths = [len(row) for row in (rows[:-1] or rows)]
        if config.delimiter or min(widths) == max(widths) > 1:
            width_by_delimiter[delimiter] = max(widths, key=widths.count)
    if not width_by_delimiter and "1" in config.text_columns and len(config.text_columns) == 1:
        width_by_delimiter[_NO_DELIMITER] = 1
    if len(width_by_delimiter) != 1:
        raise UnreadableError(
            "it has no header to show what separates its cells: say so with "
            f"--set ingest.delimiter=NAME ({', '.join(DELIMITERS)})",
            "ambiguous file",
        )
    [(delimiter, width)] = width_by_delimiter.items()
    return Layout(0, delimiter, [str(number) for number in range(1, width + 1)])


def _delimiters(name: str | None) -> list[str]:
    return [DELIMITERS[name]] if name else list(DELIMITERS.values())


def _sentences_or_text(cell: str) -> list[str] | str:
    """Parse a cell that holds a list, as JSON, Python or NumPy (without commas) prints it."""
    if _LIST.fullmatch(cell):
        with suppress(ValueError):
            return list(json.loads(cell))
        with suppress(ValueError, SyntaxError):
            return [ast.literal_eval(literal) for literal in re.findall(_STRING, cell)]
    return cell


def _are_separate_rows(lines: list[str], layout: Layout) -> bool:
    """Whether stray quotes in an unquoted TSV have joined several rows into one."""
    tabs = len(layout.names) - 1
    is_in_doubt = len(lines) > 1 and layout.delimiter == "\t"
    return is_in_doubt and all(
        line.count("\t") == tabs and line[0] != "\t" for line in lines if line.strip()
    )


def _rows(lines: Iterable[str], layout: Layout) -> Iterator[_Row]:
    """Parse the rows. A stray quote costs only its line: those that it swallowed are reread."""
    source, number = iter(lines), layout.line + 1
    consumed: list[str] = []
    pending: deque[str] = deque()

    def next_line() -> str | None:
        line = pending.popleft() if pending else next(source, None)
        if line:
            consumed.append(line)
        return line

    while True:
        reader = csv.reader(
            iter(next_line, None), delimiter=layout.delimiter, skipinitialspace=True, strict=True
        )
        try:
            for cells in reader:
                if _are_separate_rows(consumed, layout):
                    raise csv.Error
                yield _Row(number, cells, is_well_formed=True)
                number += len(consumed)
                consumed.clear()
            return
        except csv.Error:
            cells = consumed[0].rstrip("\n").split(layout.delimiter)
            yield _Row(number, cells, is_well_formed=False)
            number += 1
            pending.extendleft(reversed(consumed[1:]))
            consumed.clear()
