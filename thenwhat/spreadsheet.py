"""Write CSV that is safe to open in a spreadsheet: no cell can be taken for a formula."""

import csv
import io
import re
from collections.abc import Iterable

from thenwhat.text import encodable

# Where a cell starts, or would if the spreadsheet split at another delimiter, before a formula.
_BEFORE_A_FORMULA = re.compile(r"""(?:\A|(?<=[,;|\t\r\n]))(?=[\s"]*[=+\-@＝＋－＠])""")


def escape_formulas(text: str) -> str:
    """Put an apostrophe before each formula, which tells a spreadsheet that it is text."""
    return _BEFORE_A_FORMULA.sub("'", text)


def safe_csv(rows: Iterable[Iterable[object]]) -> bytes:
    """The rows as UTF-8 with a byte-order mark, without which Excel misreads it."""
    table = io.StringIO()
    csv.writer(table).writerows(
        (escape_formulas(cell) if isinstance(cell, str) else cell for cell in row) for row in rows
    )
    return encodable(table.getvalue()).encode("utf-8-sig")
