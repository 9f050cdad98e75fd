"""Corpus formats. To add one, write its reader and give it a line in `FORMATS`."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from thenwhat.corpus import books, events_narratives, json_lines
from thenwhat.corpus.document import Document, Problem
from thenwhat.errors import InputError


class Format(NamedTuple):
    suffixes: tuple[str, ...]
    read: Callable[[Path], Iterator[Document | Problem]]
    recognises: Callable[[Path], bool] = lambda path: True


_TEXT = (".txt", ".text", "")
# A file's format is the first that has its suffix and recognises it.
FORMATS = {
    "jsonl": Format((".jsonl", ".ndjson"), json_lines.read),
    "jsonl-as-text": Format(_TEXT, json_lines.read, json_lines.recognises),
    "events-narratives": Format(_TEXT, events_narratives.read, events_narratives.recognises),
    "text": Format(_TEXT, books.read),
}


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def has_known_suffix(path: Path) -> bool:
    return any(suffix_of(path) in known.suffixes for known in FORMATS.values())


def read_documents(path: Path) -> Iterator[Document | Problem]:
    """Read a file of any format; one with an unknown suffix is taken for text."""
    suffix = suffix_of(path) if has_known_suffix(path) else ""
    try:
        chosen = next(f for f in FORMATS.values() if suffix in f.suffixes and f.recognises(path))
        yield from chosen.read(path)
    except InputError as error:
        yield Problem("unreadable file", str(error))
