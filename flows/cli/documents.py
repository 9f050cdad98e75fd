"""The documents of the one file that a command is given."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from flows.cli.piped_files import as_path
from flows.cli.terminal import terminal
from thenwhat.corpus import read_documents
from thenwhat.corpus.config import ReadingConfig
from thenwhat.corpus.document import Document, Problem
from thenwhat.errors import InputError
from thenwhat.text import displayable


class Named(NamedTuple):
    name: str
    is_one_of_several: bool
    document: Document


def named_documents(file: str, config: ReadingConfig) -> Iterator[Named]:
    file_name = displayable(Path(file).name)
    with as_path(file) as path:
        documents = _readable(read_documents(path, config), file)
        first = list(islice(documents, 2))
        is_several = len(first) > 1
        for number, document in enumerate(chain(first, documents), start=1):
            name = document.name or (f"{file_name}#{number}" if is_several else file_name)
            yield Named(name, is_several, document)


def _readable(read: Iterable[Document | Problem], file: str) -> Iterator[Document]:
    """Problems are only notes once the file has given a document."""
    held: list[Problem] = []
    any_read = False
    for found in read:
        held += [found] if isinstance(found, Problem) else []
        any_read = any_read or isinstance(found, Document)
        while any_read and held:
            terminal.note(f"Left out of {file}: {held.pop(0).detail}.")
        if isinstance(found, Document):
            yield found
    if held and held[0].reason != "empty file":
        raise InputError(f"{file}: {held[0].detail}.")
