"""A benchmark's table, with known columns. Any flaw ends the reading: no row may go missing."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

from thenwhat.corpus.decoding import read_text
from thenwhat.errors import InputError

_DELIMITERS = ",;\t"


def records(file: Path, names: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    """The number of each row's last line, and its cells in these columns."""
    text = read_text(file)
    first_line = text.lstrip().partition("\n")[0]
    delimiter = max(_DELIMITERS, key=first_line.count)
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = (cells for cells in reader if "".join(cells).strip())
    try:
        # Excel may name the delimiter above the header.
        header = next((cells for cells in rows if not cells[0].startswith("sep=")), [])
        spelt = [cell.strip().lower() for cell in header]
        if missing := [name for name in names if name.lower() not in spelt]:
            raise InputError(f"{file} has no column {missing[0]}.")
        places = [spelt.index(name.lower()) for name in names]
        for cells in rows:
            if len(cells) <= max(places) or "".join(cells[len(header) :]).strip():
                raise InputError(
                    f"Line {reader.line_num} of {file} has {len(cells)} cells, not {len(header)}."
                )
            yield reader.line_num, [cells[at] for at in places]
    except csv.Error as error:
        raise InputError(f"Line {reader.line_num} of {file} is not CSV ({error}).") from None
