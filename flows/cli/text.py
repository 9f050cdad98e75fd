"""Commands that extract the events of files, and put them in time order."""

import re
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import thenwhat
from flows.cli import options
from flows.cli.inputs import NamedDocument, check_exists, load_model, named_documents
from flows.cli.progress import live_display
from flows.cli.terminal import terminal
from flows.config import resolve_for_reading
from flows.outputs import OutputFile, check_replaceable, write_files
from tasks.config import ExtractConfig
from thenwhat.corpus.config import ReadingConfig
from thenwhat.corpus.document import Document
from thenwhat.corpus.segmentation import sentences_of
from thenwhat.errors import InputError
from thenwhat.protocols import Capability
from thenwhat.srl import load_labeller
from thenwhat.srl.extraction import extract_events
from thenwhat.text import Offsets, displayable
from thenwhat.timelines.build import build_timeline
from thenwhat.timelines.types import Narrative, Timeline

_BATCH_SENTENCES = 512
_PAGE_SIGNATURE = re.compile(r"<!DOCTYPE html>\s.*<title>thenwhat timeline", re.DOTALL)
_Window = Annotated[
    int, Option(min=2, max=30, metavar="N", help="How many events the model orders at a time.")
]
_File = Annotated[
    str, Argument(metavar="FILE", help="A book or other text, or - for standard input.")
]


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


def timeline(
    file: _File,
    model: options.ModelName = None,
    window: _Window = 8,
    html: Annotated[Path | None, Option(metavar="FILE", help="Write an HTML page instead.")] = None,
    settings: options.Settings = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    as_json: options.Json = False,
) -> None:
    """Extract a document's events, and show them in time order."""
    page = html.expanduser() if html else None
    if page and _is_same_file(page, Path(file).expanduser()):
        raise InputError(f"--html would write over {file}: give the page another name.")
    if page:
        check_replaceable(page, _PAGE_SIGNATURE)
    config = resolve_for_reading(settings or [], nouns=True)
    loaded = load_model(model, store, Capability.ORDER)
    loaded.order([])  # refuse a model that cannot order before doing any work
    pages = []
    for name, is_one_of_several, document in named_documents(file, config.ingest):
        with live_display("extract events") as display:
            narrative = _extract(document, config.extract, file)
            display.relabel(f"order {len(narrative.events):,} events")
            result = build_timeline(narrative, model=loaded, window=window)
        notes = list(result.notes)
        for note in notes:
            terminal.note(f"{name}: {note}")
        if html:
            pages.append((name, result))
        if as_json:
            events = (asdict(narrative.events[index]) | {"event": index} for index in result.order)
            terminal.json({"doc_id": name, "place": i, **event} for i, event in enumerate(events))
        elif not html:
            _show(name if is_one_of_several else "", narrative, result)
    if page:
        from flows.report.timeline import timeline_page

        write_files({page: OutputFile(timeline_page(pages, loaded.name), _PAGE_SIGNATURE)})
        terminal.note(f"Page: {html}")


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
        for event in _label(document.text, batch, config):
            yield replace(event, sentence=start + event.sentence)


def _label(text: str, sentences: list[Offsets], config: ExtractConfig) -> list[thenwhat.Event]:
    labeller = load_labeller(config.labeller, config.archive)
    return extract_events(
        labeller, [(text, sentences)], wording=config.wording, nouns=config.nouns
    )[0]


def _is_same_file(path: Path, other: Path) -> bool:
    return path.exists() and other.exists() and path.samefile(other)


def _extract(document: Document, config: ExtractConfig, file: str) -> Narrative:
    if document.chain:
        raise InputError(f"{file} holds ready-made chains, not text: use `thenwhat order --input`.")
    sentences = sentences_of(document)
    return Narrative(document.text, sentences, _label(document.text, sentences, config))


def _show(heading: str, narrative: Narrative, result: Timeline) -> None:
    if heading:
        terminal.print(f"\n{heading}")
    if events := [narrative.events[index] for index in result.order]:
        rows = ([place, event.text, event.sentence] for place, event in enumerate(events, start=1))
        terminal.table(["", "event", "sentence"], rows)
