"""What a corpus reader yields."""

from dataclasses import dataclass

from thenwhat.text import Offsets


@dataclass(frozen=True)
class Document:
    """A source document. Blank lines part its paragraphs."""

    text: str
    name: str | None = None  # a record's id or a book's title; never a path
    is_book: bool = False  # books are cut into passages; anything else already is one
    sentences: tuple[Offsets, ...] | None = None  # where the format gives them


@dataclass(frozen=True)
class Problem:
    """A file or record that could not be read. `detail` completes "FILE: …"."""

    reason: str
    detail: str
