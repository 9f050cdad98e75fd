"""The command that shows the events of the text at hand, with no cluster."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import chain, islice
from typing import Annotated

from typer import Argument

import thenwhat
from flows.cli import options
from flows.cli.documents import named_documents
from flows.cli.terminal import terminal
from flows.config import resolve_for_reading
from tasks.config import ExtractConfig
from thenwhat.corpus.document import Document
from thenwhat.corpus.layout import sentences_of
from thenwhat.srl import load_labeller
from thenwhat.srl.extraction import extract_events

_BATCH_SENTENCES = 512


def events(
    file: Annotated[str, Argument(help="A corpus file, or - for standard input.")],
    settings: options.Settings = None,
    as_json: options.Json = False,
) -> None:
    """Show the events of one file, dialogue included."""
    config = resolve_for_reading(settings or [])
    documents = named_documents(file, config.ingest)
    first = list(islice(documents, 1))
    rows = (
        {"doc_id": name, **asdict(event)}
        for name, _, document in chain(first, documents)
        for event in _events_of(document, config.extract)
    )
    if as_json:
        terminal.json(rows)
    else:
        is_several = any(one.is_one_of_several for one in first)
        columns = ["doc_id"] * is_several + ["sentence", "predicate", "text"]
        terminal.table(columns, ([row[column] for column in columns] for row in rows))


def _events_of(document: Document, config: ExtractConfig) -> Iterator[thenwhat.Event]:
    """Label a few sentences at a time, so that output starts at once and memory stays flat."""
    if document.chain:
        yield from document.chain
        return
    sentences = sentences_of(document)
    for start in range(0, len(sentences), _BATCH_SENTENCES):
        labeller = load_labeller(config.labeller, config.archive)
        batch = sentences[start : start + _BATCH_SENTENCES]
        for event in extract_events(labeller, [(document.text, batch)])[0]:
            yield replace(event, sentence=start + event.sentence)
