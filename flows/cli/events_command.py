"""The command that shows the events of the text at hand, with no cluster."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

from typer import Argument

import thenwhat
from flows.cli import options
from flows.cli.piped_files import as_path
from flows.cli.terminal import terminal
from flows.config import resolve
from tasks.config import ExtractConfig
from thenwhat.corpus import read_documents
from thenwhat.corpus.document import Document, Problem
from thenwhat.corpus.layout import sentences_of
from thenwhat.errors import InputError
from thenwhat.srl import load_labeller
from thenwhat.srl.extraction import extract_events


def events(
    file: Annotated[str, Argument(help="A corpus file, or - for standard input.")],
    settings: options.Settings = None,
    as_json: options.Json = False,
) -> None:
    """Show the events of one file, dialogue included."""
    config = resolve({}, None, settings or [])
    with as_path(file) as path:
        documents = _readable(read_documents(path, config.ingest), file)
        first = list(islice(documents, 2))
        is_several = len(first) > 1
        rows = (
            {
                "doc_id": document.name or Path(file).name + f"#{number}" * is_several,
                **asdict(event),
            }
            for number, document in enumerate(chain(first, documents), start=1)
            for event in _events_of(document, config.extract)
        )
        if as_json:
            terminal.json(rows)
        else:
            columns = ["doc_id"] * is_several + ["sentence", "predicate", "text"]
            terminal.table(columns, ([row[column] for column in columns] for row in rows))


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


def _events_of(document: Document, config: ExtractConfig) -> Sequence[thenwhat.Event]:
    if document.chain:
        return document.chain
    sentences = sentences_of(document)
    if not sentences:
        return []
    labeller = load_labeller(config.labeller, config.archive)
    return extract_events(labeller, [(document.text, sentences)])[0]
