"""The command that puts a document's events in time order."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from flows.cli import options
from flows.cli.inputs import NamedDocument, load_model, named_documents, source_name
from flows.cli.progress import live_display
from flows.cli.terminal import terminal
from flows.cli.text import label_events
from flows.cli.tuning import tune_for_a_short_run
from flows.config import resolve_for_reading
from flows.outputs import OutputFile, check_replaceable, write_files
from tasks.config import ExtractConfig
from thenwhat import InputError, Timeline, TimelineEntry
from thenwhat.corpus.document import Document
from thenwhat.corpus.segmentation import sentences_of
from thenwhat.protocols import Capability
from thenwhat.timelines import export
from thenwhat.timelines.noun_events import with_noun_events
from thenwhat.timelines.types import DEFAULT_WINDOW, Narrative

_PAGE_SIGNATURE = re.compile(r"<!DOCTYPE html>\s.*<title>thenwhat timeline", re.DOTALL)
_CSV_SIGNATURE = re.compile(",".join(export.CSV_COLUMNS[:4]))
_MARKS = {"after": "", "simultaneous": " =", "unordered": " ?"}


def timeline(
    file: Annotated[
        str, Argument(metavar="FILE", help="A book or other text, or - for standard input.")
    ],
    date: Annotated[
        str | None,
        Option(
            "--date",
            metavar="YYYY-MM-DD",
            help="When it was written. By default, a record's date field or the text's dateline.",
        ),
    ] = None,
    html: Annotated[Path | None, Option(metavar="FILE", help="Write an HTML page instead.")] = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write a CSV table instead.")] = None,
    model: Annotated[
        str | None,
        Option(
            "--model",
            envvar="THENWHAT_MODEL",
            metavar="NAME|DIR",
            help="A model to order what stated times and connectives leave open.",
        ),
    ] = None,
    window: Annotated[
        int, Option(min=2, max=30, metavar="N", help="How many events a model reads at a time.")
    ] = DEFAULT_WINDOW,
    settings: options.Settings = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    as_json: options.Json = False,
) -> None:
    """Show a document's events in time order, each with its reason."""
    from thenwhat.timelines.build import build_timeline
    from thenwhat.timelines.creation_time import parse_date

    tune_for_a_short_run()
    if date is not None:
        parse_date(date)
    page = _checked_output("--html", html, file, _PAGE_SIGNATURE)
    table = _checked_output("--csv", csv, file, _CSV_SIGNATURE)
    if page and table and page.resolve() == table.resolve():
        raise InputError("--html and --csv name the same file: give each its own.")
    config = resolve_for_reading(settings or [], nouns=True)
    loaded = None if model is None else load_model(model, store, Capability.ORDER)
    if loaded:
        loaded.order([])  # refuse a model that cannot order before doing any work
    kept = []
    for named in named_documents(file, config.ingest):
        with live_display("extract events") as display:
            narrative = _extract(named.document, config.extract, source_name(file))
            display.relabel(f"order {len(narrative.events):,} events")
            written = date or _record_date(named)
            result = build_timeline(narrative, date=written, model=loaded, window=window)
        for note in result.notes:
            terminal.note(f"{named.name}: {note}")
        if page or table:
            kept.append((named.name, result))
        if as_json:
            terminal.json(export.record(named.name, entry) for entry in result)
        elif not (page or table):
            _show(named.name if named.is_one_of_several else "", result)
    if page:
        from flows.report.timeline import timeline_page

        content = timeline_page(kept, loaded.name if loaded else None)
        write_files({page: OutputFile(content, _PAGE_SIGNATURE)})
        terminal.note(f"Page: {html}")
    if table:
        write_files({table: OutputFile(export.as_csv(kept), _CSV_SIGNATURE)})
        terminal.note(f"Table: {csv}")


def _checked_output(
    option: str, path: Path | None, file: str, signature: re.Pattern[str]
) -> Path | None:
    if path is None:
        return None
    path, source = path.expanduser(), Path(file).expanduser()
    if path.exists() and source.exists() and path.samefile(source):
        raise InputError(f"{option} would write over {file}: give it another name.")
    check_replaceable(path, signature)
    return path


def _extract(document: Document, config: ExtractConfig, source: str) -> Narrative:
    if document.chain:
        raise InputError(
            f"{source} holds ready-made chains, not text: use `thenwhat order --input`."
        )
    sentences = sentences_of(document)
    narrative = Narrative(document.text, sentences, label_events(document.text, sentences, config))
    return with_noun_events(narrative) if config.nouns else narrative


def _record_date(named: NamedDocument) -> str | None:
    """A record's date field. One that is no date costs only that record its date."""
    from thenwhat.timelines.creation_time import parse_date

    if named.document.date is None:
        return None
    try:
        parse_date(named.document.date)
    except InputError as error:
        terminal.note(f"{named.name}: Its date field is ignored. {error}")
        return None
    return named.document.date


def _show(heading: str, result: Timeline) -> None:
    if heading:
        terminal.print(f"\n{heading}")
    if result:
        terminal.table(["", "time", "event", "sentence", "reason", "sure"], map(_row, result))
    if any(entry.relation != "after" for entry in result):
        terminal.note("= simultaneous with the event above, ? in no known order with it")


def _row(entry: TimelineEntry) -> list[object]:
    status = "" if entry.happened else f" [{entry.event.factuality}]"
    return [
        f"{entry.place + 1}{_MARKS[entry.relation]}",
        entry.time and entry.time.label,
        entry.event.text + status,
        entry.event.sentence,
        entry.reason,
        f"{entry.confidence:.0%}",
    ]
