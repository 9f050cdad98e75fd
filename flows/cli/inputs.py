"""What a command is given to work on: a file or a pipe, its documents, and a model."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import thenwhat
from flows.cli.terminal import terminal
from storage.model_lookup import default_folder
from thenwhat import Model
from thenwhat.corpus import read_documents
from thenwhat.corpus.config import ReadingConfig
from thenwhat.corpus.document import Document, Problem
from thenwhat.errors import InputError
from thenwhat.protocols import Capability
from thenwhat.text import displayable


def source_name(file: str) -> str:
    """What a message calls an input."""
    return "standard input" if file == "-" else file


def check_exists(file: str) -> None:
    path = Path(file).expanduser()
    if file != "-" and (os.path.isdir(path) or not os.path.exists(path)):
        raise InputError(f"There is no file {file}.")


@contextmanager
def as_path(file: str) -> Iterator[Path]:
    """Yield a path for a file, a pipe or `-`. Readers seek, so a stream is copied to disk."""
    check_exists(file)
    path = Path(file).expanduser()
    if file != "-" and path.is_file():
        yield path
    else:
        with tempfile.NamedTemporaryFile() as copy:
            with sys.stdin.buffer if file == "-" else path.open("rb") as source:
                shutil.copyfileobj(source, copy)
            copy.flush()
            yield Path(copy.name)


class NamedDocument(NamedTuple):
    name: str
    is_one_of_several: bool
    document: Document


def named_documents(file: str, config: ReadingConfig) -> Iterator[NamedDocument]:
    """The documents of one file. One with no name of its own is named after the file."""
    file_name = displayable(Path(file).name)
    with as_path(file) as path:
        documents = _readable(read_documents(path, config), source_name(file))
        first = list(islice(documents, 2))
        is_several = len(first) > 1
        for number, document in enumerate(chain(first, documents), start=1):
            name = document.name or (f"{file_name}#{number}" if is_several else file_name)
            yield NamedDocument(name, is_several, document)


def _readable(items: Iterable[Document | Problem], source: str) -> Iterator[Document]:
    """Yield the documents and report the problems, which are an error if there is no document."""
    problems: list[Problem] = []
    has_document = False
    for item in items:
        if isinstance(item, Problem):
            problems.append(item)
        else:
            has_document = True
        while has_document and problems:
            terminal.note(f"Left out of {source}: {problems.pop(0).detail}.")
        if isinstance(item, Document):
            yield item
    if problems and problems[0].reason != "empty file":
        raise InputError(f"{source}: {problems[0].detail}.")


def load_model(
    model: str | None,
    store: str,
    needs: Capability,
    decoding: str | None = None,
    stated_times: bool = True,
    device: str | None = None,
) -> Model:
    """Load the model that `--model` names, or else the default one that can do the task."""
    return thenwhat.load(
        default_folder(store, needs) if model is None else model,
        store=store,
        device=device,
        decoding=decoding,
        stated_times=stated_times,
    )
