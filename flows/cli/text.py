"""Commands that extract the events of one file, and put them in time order."""

import re
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import thenwhat
from flows.cli import options
from flows.cli.inputs import load_model, named_documents
from flows.cli.progress import live_display
from flows.cli.terminal import terminal
from flows.config import resolve_for_reading
from flows.outputs import OutputFile, check_replaceable, write_files
from tasks.config import ExtractConfig
from thenwhat.corpus.document import Document
from thenwhat.corpus.segmentation import sentences_of
from thenwhat.errors import InputError
from thenwhat.protocols import Capability
from thenwhat.srl import load_labeller
from thenwhat.srl.extraction import extract_events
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
    file: _File,
    settings: options.Settings = None,
    as_json: options.Json = False,
) -> None:
    """Extract the events of one file, dialogue included."""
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
        is_several = any(document.is_one_of_several for document in first)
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
    config = resolve_for_reading(settings or [])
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


def _is_same_file(path: Path, other: Path) -> bool:
    return path.exists() and other.exists() and path.samefile(other)


def _extract(document: Document, config: ExtractConfig, file: str) -> Narrative:
    if document.chain:
        raise InputError(f"{file} holds ready-made chains, not text: use `thenwhat order --input`.")
    sentences, labeller = sentences_of(document), load_labeller(config.labeller, config.archive)
    [events] = extract_events(labeller, [(document.text, sentences)])
    return Narrative(document.text, sentences, events)


def _show(heading: str, narrative: Narrative, result: Timeline) -> None:
    if heading:
        terminal.print(f"\n{heading}")
    if events := [narrative.events[index] for index in result.order]:
        rows = ([place, event.text, event.sentence] for place, event in enumerate(events, start=1))
        terminal.table(["", "event", "sentence"], rows)
