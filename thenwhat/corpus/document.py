"""What a corpus reader yields: documents, and problems with what it could not read."""

from dataclasses import dataclass

from thenwhat.errors import InputError
from thenwhat.text import Offsets
from thenwhat.types import Event


@dataclass(frozen=True)
class Document:
    """A source document. Blank lines separate its paragraphs."""

    text: str
    name: str | None = None  # a record's id or a book's title; never a path
    is_book: bool = False  # books are cut into passages; anything else already is one
    sentences: tuple[Offsets, ...] | None = None  # where the format gives them
    chain: tuple[Event, ...] = ()  # in time order, where the format gives one ready-made
    context: str = ""  # of that chain
    data_set: str | None = None  # the public data set that it is from
    date: str | None = None  # a record's date field, as it is written
    read_as: str = "plain text"  # how it was parsed, which a dry run shows
    is_gutenberg: bool = False


@dataclass(frozen=True)
class Problem:
    """A file or record that could not be read. `detail` completes "FILE: …"."""

    reason: str
    detail: str
    place: str | None = None  # within the file


class UnreadableError(InputError):
    """A file cannot be read further. Its message completes "FILE: …"."""

    def __init__(self, detail: str, reason: str = "unreadable file") -> None:
        super().__init__(detail)
        self.reason = reason


def bad_record(place: str, cause: str) -> Problem:
    return Problem("bad record", f"{place} {cause}", place)


def join_sentences(sentences: list[str]) -> tuple[str, tuple[Offsets, ...]]:
    """Join sentences into one text, and return it with their offsets."""
    offsets, start = [], 0
    for sentence in sentences:
        offsets.append((start, start + len(sentence)))
        start += len(sentence) + 1
    return " ".join(sentences), tuple(offsets)
