"""The command that shows the events of the text at hand, with no cluster."""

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
from thenwhat.timeline import Timeline, Told, timeline_of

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


# MERGED The command that puts a document's events in time order, with no cluster.
_PAGE = re.compile(r"<!DOCTYPE html>\s.*<title>thenwhat timeline", re.DOTALL)
_Window = Annotated[int, Option(min=2, max=30, metavar="N", help="Events to order at a time.")]


def timeline(
    file: Annotated[str, Argument(help="A corpus file, or - for standard input.")],
    model: options.ModelName = None,
    window: _Window = 8,
    html: Annotated[Path | None, Option(metavar="FILE", help="Write a page instead.")] = None,
    settings: options.Settings = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    as_json: options.Json = False,
) -> None:
    """Extract a document's events, and show them in time order."""
    page = html.expanduser() if html else None
    if page and _are_one_file(page, Path(file).expanduser()):
        raise InputError(f"--html would write over {file}: give the page another name.")
    if page:
        check_replaceable(page, _PAGE)
    config = resolve_for_reading(settings or [])
    loaded = load_model(model, store, Capability.ORDER)
    loaded.order([])  # one that cannot order is refused before any work
    pages = []
    for name, is_one_of_several, document in named_documents(file, config.ingest):
        told = _told(document, config.extract, file)
        with terminal.messages.status(f"Ordering {len(told.events):,} events"):
            found = timeline_of(told, loaded, window)
        notes = _notes(told, found, window)
        for note in notes:
            terminal.note(f"{name}: {note}")
        if html:
            pages.append((name, told, found.order, notes))
        if as_json:
            events = (asdict(told.events[at]) | {"event": at} for at in found.order)
            terminal.json({"doc_id": name, "place": at, **e} for at, e in enumerate(events))
        elif not html:
            _show(name * is_one_of_several, told, found)
    if page:
        from flows.report.timeline import timeline_page

        write_files({page: OutputFile(timeline_page(pages, loaded.name), _PAGE)})
        terminal.note(f"Page: {html}")


def _are_one_file(one: Path, other: Path) -> bool:
    return one.exists() and other.exists() and one.samefile(other)


def _told(document: Document, config: ExtractConfig, file: str) -> Told:
    if document.chain:
        raise InputError(f"{file} holds ready-made chains, not text: use `thenwhat order --input`.")
    sentences, labeller = sentences_of(document), load_labeller(config.labeller, config.archive)
    [events] = extract_events(labeller, [(document.text, sentences)])
    return Told(document.text, sentences, events)


def _notes(told: Told, found: Timeline, window: int) -> list[str]:
    notes = ["No event was found."] * (not told.events)
    if found.windows > 1:
        notes.append(
            f"Its {len(told.events):,} events were read in {found.windows:,} overlapping windows "
            f"of up to {window}, so those that lie further apart keep the order of the text."
        )
    if found.too_long:
        notes.append(f"Neighbouring pairs that were too long for the model: {found.too_long:,}.")
    if found.abridged:
        notes.append(f"Windows read with only the text nearest to the events: {found.abridged:,}.")
    return notes


def _show(heading: str, told: Told, found: Timeline) -> None:
    if heading:
        terminal.print(f"\n{heading}")
    if events := [told.events[at] for at in found.order]:
        rows = ([place, event.text, event.sentence] for place, event in enumerate(events, start=1))
        terminal.table(["", "event", "sentence"], rows)
