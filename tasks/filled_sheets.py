"""Read what a rater filled in, however a spreadsheet saved it."""

import csv
import io
import re
import time
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from storage.ratings import Answers, Filled, Sheet
from tasks.rating_sheets import EVENTS, ITEM, QUESTIONS
from thenwhat.corpus.decoding import read_text
from thenwhat.corpus.headers import best_header
from thenwhat.errors import InputError

_NEEDED = (ITEM, *QUESTIONS)
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
_ROWS_ABOVE_A_HEADER = 50
_YES_OR_NO = {"yes": 1, "y": 1, "true": 1, "1": 1, "no": 0, "n": 0, "false": 0, "0": 0}
_SCALE = {"0": 0, "1": 1, "2": 2}
_Row = tuple[int, dict[str, str]]  # numbered as a spreadsheet shows it


def read_filled(path: Path, sheets: Sequence[Sheet]) -> Filled:
    """The file's name is the rater's."""
    sheet_of = {item: sheet for sheet in sheets for item in sheet.items}
    sheet: Sheet | None = None
    row_of: dict[str, int] = {}
    answers: Answers = {}
    for number, cells in _rows(path):
        where, item = f"Row {number} of {path}", cells[ITEM].lower()
        if item not in sheet_of:
            raise InputError(f'{where} has the item "{item[:40]}", on no sheet of this store.')
        sheet = sheet or sheet_of[item]
        if item not in sheet.items:
            raise InputError(f"{where} is from another sheet: import each as a file of its own.")
        if row_of.setdefault(item, number) != number:
            raise InputError(f"{where} repeats {item}, of row {row_of[item]}.")
        # A text that is merely changed may have been through a narrower encoding.
        if cells.get(EVENTS) != sheet.items[item] and cells.get(EVENTS) in sheet.items.values():
            raise InputError(f"{where} has another item's events: was one column sorted alone?")
        if given := {key: _rating(key, cells[key], where) for key in QUESTIONS if cells[key]}:
            answers[item] = given
    if not (sheet and answers):
        raise InputError(f"{path} has no ratings in it.")
    return Filled(sheet=sheet.name, rater=_rater(path), imported=time.time(), answers=answers)


def _rater(path: Path) -> str:
    stem = unicodedata.normalize("NFC", path.stem).casefold()
    letters = (c if unicodedata.category(c)[0] in "LMN" else " " for c in stem)
    if not (name := "-".join("".join(letters).split())):
        raise InputError(f"{path} has no letter or digit in its name: name it after its rater.")
    return name


def _rating(metric: str, cell: str, where: str) -> int:
    scale, allowed = (_YES_OR_NO, "yes, no") if metric == "grammatical" else (_SCALE, "0, 1, 2")
    value = re.sub(r"[.,]0{1,2}$", "", unicodedata.normalize("NFKC", cell).lstrip("'").lower())
    if value not in scale:
        raise InputError(f'{where} has "{cell[:40]}" for {metric}: write {allowed} or nothing.')
    return scale[value]


def _rows(path: Path) -> Iterator[_Row]:
    if path.suffix.lower() in _WORKBOOKS:
        raise InputError(f"{path} is a workbook: save it as CSV.")
    text = read_text(path)
    delimiter, above, names = _header(text, path)
    if doubled := next((name for name in _NEEDED if names.count(name) > 1), None):
        raise InputError(f"{path} has two columns for {doubled}: each rater needs their own file.")
    number = above + 1
    try:
        for number, cells in enumerate(islice(_split(text, delimiter), above + 1, None), above + 2):
            if any(cells[len(names) :]):
                raise InputError(f"Row {number} of {path} has more cells than the header.")
            row = dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
            if any(row[name] for name in _NEEDED) and _names(cells) != names:
                yield number, row
    except csv.Error:
        raise InputError(f"Row {number + 1} of {path} has a stray quotation mark.") from None


def _header(text: str, path: Path) -> tuple[str, int, list[str]]:
    """The delimiter, the number of rows above the header, and the columns' names."""
    # The header is found again by rows, as a spreadsheet may wrap a heading over several lines.
    delimiter = best_header(text, _NEEDED, _name).delimiter
    with suppress(csv.Error):
        for above, cells in enumerate(islice(_split(text, delimiter), _ROWS_ABOVE_A_HEADER)):
            if set(names := _names(cells)) >= set(_NEEDED):
                return delimiter, above, names
    raise InputError(f"{path} has no header with the columns {', '.join(_NEEDED)}.")


def _split(text: str, delimiter: str) -> Iterator[list[str]]:
    rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    return ([cell.strip() for cell in cells] for cells in rows)


def _names(cells: list[str]) -> list[str]:
    return [_name(cell) for cell in cells]


def _name(heading: str) -> str:
    """A heading is a name, and after a colon its question."""
    return heading.partition(":")[0].strip().lower()
