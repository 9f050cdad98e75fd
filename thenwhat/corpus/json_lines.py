"""JSON Lines: one document a line, with its `text` and optionally an `id`."""

import json
from collections.abc import Iterator
from pathlib import Path

from thenwhat.corpus.decoding import read_lines
from thenwhat.corpus.document import Document, Problem


def recognises(path: Path) -> bool:
    first = next((line for line in read_lines(path) if line.strip()), "")
    return isinstance(_document(first, 1), Document)


def read(path: Path) -> Iterator[Document | Problem]:
    for number, line in enumerate(read_lines(path), start=1):
        if line.strip():
            yield _document(line, number)


def _document(line: str, number: int) -> Document | Problem:
    try:
        record = json.loads(line, strict=False)
    except (ValueError, RecursionError):
        return Problem("bad record", f"line {number} is not JSON")
    fields = {key.lower(): record[key] for key in record} if isinstance(record, dict) else {}
    if not isinstance(fields.get("text"), str):
        return Problem("bad record", f'line {number} has no "text" string')
    name = None if fields.get("id") is None else _encodable(str(fields["id"]))
    return Document(_encodable(fields["text"]), name)


def _encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which UTF-8 and so Parquet cannot."""
    return text.encode(errors="replace").decode()
