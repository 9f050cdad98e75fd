"""What `--dry-run` shows: how each file begins to be read, and the config."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from textwrap import shorten
from typing import Any

from flows.cli.execution import check_requests
from flows.cli.terminal import terminal
from flows.planning import Request
from flows.preflight import notes_for
from tasks.config import IngestConfig
from tasks.ingest.sources import Source
from thenwhat.corpus import read_documents
from thenwhat.corpus.document import Document, Problem
from thenwhat.corpus.segmentation import passages

_DOCUMENTS_SHOWN = 3
_SENTENCES_SHOWN = 5
_FILES_ON_A_TERMINAL = 1000
_WIDTH = 200


def show_plan(request: Request, as_json: bool) -> None:
    [inputs] = check_requests([request])
    config, files = request.config.by_key(), [source.location for source in inputs.sources]
    scored = [
        name for name in inputs.benchmarks if name not in request.config.evaluate.unscored_sources()
    ]
    for note in notes_for(request):
        terminal.note(note)
    if as_json:
        read = [one for source in inputs.sources for one in _first(source, request.config.ingest)]
        plan = {"files": files, "benchmarks": scored, "config": config}
        terminal.json([plan | {"read": read, "passed_over": inputs.passed_over}])
        return
    terminal.table(["key", "value"], config.items())
    terminal.print(f"\nBenchmarks: {', '.join(scored) or 'none'}")
    if files:
        terminal.print(f"Corpus files: {len(files):,}")
    for source in inputs.sources[:_FILES_ON_A_TERMINAL]:
        _show_file(source, request.config.ingest)
    if len(files) > _FILES_ON_A_TERMINAL:
        terminal.note(f"\nThese are the first {_FILES_ON_A_TERMINAL:,} files; --json shows all.")


def _first(source: Source, config: IngestConfig) -> Iterator[dict[str, Any]]:
    with source.local_copy() as path:
        for found in islice(read_documents(path, config), _DOCUMENTS_SHOWN):
            if isinstance(found, Problem):
                yield {"file": source.location, "problem": found.detail, "reason": found.reason}
            else:
                yield {"file": source.location, **_opening(found, config)}


def _opening(document: Document, config: IngestConfig) -> dict[str, Any]:
    """How its first passage begins, or its chain."""
    drops: Counter[str] = Counter()
    if document.chain:
        begins = [event.text for event in document.chain]
    else:
        text, offsets = next(passages(document, config.cuts(document.is_book), drops), ("", []))
        begins = [text[start:end] for start, end in offsets]
    return {
        "read_as": document.read_as,
        "name": document.name,
        "begins": begins[:_SENTENCES_SHOWN],
        "drops": drops,
    }


def _show_file(source: Source, config: IngestConfig) -> None:
    terminal.print(f"\n{source.location}")
    read_as = None
    for one in _first(source, config):
        if "problem" in one:
            terminal.print(f"  left out: {one['problem']}")
            continue
        if read_as != (read_as := one["read_as"]):
            terminal.print(f"  {read_as}")
        text = " | ".join(one["begins"]) or f"no passage ({', '.join(one['drops']) or 'no text'})"
        named = f"[{one['name']}] {text}" if one["name"] else text
        terminal.print(f"    {shorten(named, _WIDTH, placeholder=' …')}")
