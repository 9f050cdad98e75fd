"""The command that extracts the events of files."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import thenwhat
from flows.cli import options
from flows.cli.inputs import NamedDocument, check_exists, named_documents
from flows.cli.terminal import terminal
from flows.config import resolve_for_reading
from tasks.config import ExtractConfig
from thenwhat.corpus.config import ReadingConfig
from thenwhat.corpus.document import Document
from thenwhat.corpus.segmentation import sentences_of
from thenwhat.environment import limit_kernel_cache
from thenwhat.malloc import return_freed_memory
from thenwhat.srl import load_labeller
from thenwhat.srl.extraction import extract_events
from thenwhat.text import Offsets, displayable

_BATCH_SENTENCES = 512


def events(
    files: Annotated[
        list[str],
        Argument(metavar="FILE...", help="Books or other texts, or - for standard input."),
    ],
    nouns: Annotated[bool, Option("--nouns", help='Also find nouns: "the explosion".')] = False,
    settings: options.Settings = None,
    as_json: options.Json = False,
) -> None:
    """Extract the events of files, dialogue included."""
    config = resolve_for_reading(settings or [], nouns)
    for file in files:
        check_exists(file)
    documents = (named for file in files for named in _documents(file, files, config.ingest))
    first = list(islice(documents, 1))
    rows = (
        {"doc_id": name, **asdict(event)}
        for name, _, document in chain(first, documents)
        for event in _events_of(document, config.extract)
    )
    if as_json:
        terminal.json(rows)
    else:
        is_several = len(files) > 1 or any(document.is_one_of_several for document in first)
        columns = ["sentence", "predicate", "text"]
        if is_several:
            columns.insert(0, "doc_id")
        terminal.table(columns, ([row[column] for column in columns] for row in rows))


def _documents(file: str, files: list[str], config: ReadingConfig) -> Iterator[NamedDocument]:
    """A file's documents. With several files, each name starts with its file's path."""
    if len(files) == 1:
        yield from named_documents(file, config)
        return
    for named in named_documents(file, config):
        own_name = named.document.name
        suffix = (
            f"#{own_name}" if own_name else named.name.removeprefix(displayable(Path(file).name))
        )
        yield named._replace(name=displayable(file) + (suffix if named.is_one_of_several else ""))


def _events_of(document: Document, config: ExtractConfig) -> Iterator[thenwhat.Event]:
    """Label a few sentences at a time, so that output starts at once and memory stays flat."""
    if document.chain:
        yield from document.chain
        return
    sentences = sentences_of(document)
    for start in range(0, len(sentences), _BATCH_SENTENCES):
        batch = sentences[start : start + _BATCH_SENTENCES]
        for event in label_events(document.text, batch, config):
            yield replace(event, sentence=start + event.sentence)
        return_freed_memory()


def label_events(
    text: str, sentences: list[Offsets], config: ExtractConfig
) -> list[thenwhat.Event]:
    limit_kernel_cache()
    labeller = load_labeller(config.labeller, config.archive)
    return extract_events(
        labeller, [(text, sentences)], wording=config.wording, nouns=config.nouns
    )[0]
