"""`--dry-run`: what a run would read, reuse, build and download."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from textwrap import shorten
from typing import Any

from rich import filesize

from flows import embedded
from flows.cli.execution import check_requests
from flows.cli.progress import live_display
from flows.cli.terminal import terminal
from flows.grid import as_text
from flows.planning import Choices, Request
from flows.preflight import Inputs, gpu_hint, notes_for
from flows.presets import DEFAULT_PRESET
from tasks.config import IngestConfig
from tasks.ingest.sources import Source
from thenwhat.corpus import read_documents
from thenwhat.corpus.document import Document, Problem
from thenwhat.corpus.segmentation import passages
from training.pretrained import download_size

_DOCUMENTS_SHOWN = 3
_SENTENCES_SHOWN = 5
_FILES_SHOWN = 20
_PREVIEW_WIDTH = 200


def show_plan(make_request: Callable[[Choices], Request], choices: Choices, as_json: bool) -> None:
    request = make_request(choices)
    unchanged = make_request(choices._replace(config_file=None, settings=()))
    with live_display("compare with the store"):
        [inputs] = check_requests([request])
        plan = _plan(request, inputs, unchanged.config.by_key())
    for note in notes_for(request):
        terminal.note(note)
    to_build = {stage["stage"] for stage in plan["stages"] if stage["action"] == "build"}
    if "train" in to_build and (hint := gpu_hint(request)):
        terminal.note(hint)
    ingest = request.config.ingest
    if as_json:
        with live_display("read the corpus"):
            previews = [row for source in inputs.sources for row in _preview(source, ingest)]
        terminal.json([plan | {"read": previews}])
        return
    if choices.preset or "ingest" in request.to_do:
        _show_changes(f"preset {choices.preset or DEFAULT_PRESET}", plan["changed"])
    else:
        _show_changes("as in the run that extracted the chains", plan["changed"])
    if inputs.sources:
        _show_corpus(inputs.sources, plan["corpus_bytes"], ingest)
    _show_stages(plan["stages"])
    _show_downloads(plan["downloads"])
    _show_benchmarks(plan["to_score"], plan["not_run"])


def _plan(request: Request, inputs: Inputs, unchanged: dict[str, Any]) -> dict[str, Any]:
    """The plan as `--json` prints it, but for the previews of the files."""
    embedded.disable_telemetry()  # the stages import Prefect, though nothing starts it
    from flows import dry_run

    config, unscored = request.config.by_key(), request.config.evaluate.unscored_sources()
    with request.store.opening():
        stages = dry_run.plan_stages(request, inputs)
    to_score, not_run = dry_run.plan_benchmarks(request, inputs)
    return {
        "config": config,
        "changed": {
            key: {"from": unchanged[key], "to": value}
            for key, value in config.items()
            if value != unchanged[key]
        },
        "files": [source.location for source in inputs.sources],
        "corpus_bytes": sum(source.byte_count() for source in inputs.sources),
        "passed_over": sorted([*inputs.passed_over, *inputs.side_files]),
        "stages": [stage._asdict() for stage in stages],
        "downloads": [
            {"model": name, "bytes": download_size(name)}
            for name in dry_run.plan_downloads(inputs, stages)
        ],
        "benchmarks": [name for name in inputs.benchmarks if name not in unscored],
        "to_score": to_score,
        "not_run": not_run,
    }


def _show_changes(origin: str, changed: dict[str, dict[str, Any]]) -> None:
    terminal.print(f"Config: {origin}, {'with these changes' if changed else 'unchanged'}")
    for key, change in changed.items():
        terminal.print(f"  {key} = {as_text(change['to'])} (was {as_text(change['from'])})")


def _show_corpus(sources: list[Source], size: int, config: IngestConfig) -> None:
    files = "1 file" if len(sources) == 1 else f"{len(sources):,} files"
    terminal.print(f"\nCorpus: {files}, {filesize.decimal(size)}")
    for source in sources[:_FILES_SHOWN]:
        _show_file(source, config)
    if len(sources) > _FILES_SHOWN:
        terminal.print(f"  and {len(sources) - _FILES_SHOWN:,} more, which --json shows")


def _show_file(source: Source, config: IngestConfig) -> None:
    terminal.print(f"  {source.location}")
    read_as = None
    for row in _preview(source, config):
        if "problem" in row:
            terminal.print(f"    left out: {row['problem']}")
            continue
        if row["read_as"] != read_as:
            read_as = row["read_as"]
            terminal.print(f"    {read_as}")
        text = " | ".join(row["begins"]) or f"no passage ({', '.join(row['drops']) or 'no text'})"
        named = f"[{row['name']}] {text}" if row["name"] else text
        terminal.print(f"      {shorten(named, _PREVIEW_WIDTH, placeholder=' …')}")


def _show_stages(stages: list[dict[str, Any]]) -> None:
    terminal.print("\nStages:")
    for stage in stages:
        label = " ".join(filter(None, [stage["stage"], stage["system"]]))
        cause = f" (after {stage['waits_for']})" if stage["waits_for"] else ""
        terminal.print(f"  {stage['action']}  {label}{cause}")


def _show_downloads(downloads: list[dict[str, Any]]) -> None:
    terminal.print("\nDownloads:" if downloads else "\nDownloads: none")
    for download in downloads:
        size = filesize.decimal(download["bytes"]) if download["bytes"] else "size unknown"
        terminal.print(f"  {download['model']} ({size})")


def _show_benchmarks(to_score: list[str], not_run: dict[str, str]) -> None:
    if to_score or not_run:
        terminal.print(f"\nBenchmarks: {', '.join(to_score) or 'none'}")
    for reason in dict.fromkeys(not_run.values()):
        names = ", ".join(name for name in not_run if not_run[name] == reason)
        terminal.print(f"  Will not run: {names}\n    {reason}")


def _preview(source: Source, config: IngestConfig) -> Iterator[dict[str, Any]]:
    """A row for each of a file's first documents or problems."""
    with source.local_copy() as path:
        for item in islice(read_documents(path, config), _DOCUMENTS_SHOWN):
            if isinstance(item, Problem):
                yield {"file": source.location, "problem": item.detail, "reason": item.reason}
            else:
                yield {"file": source.location, **_opening(item, config)}


def _opening(document: Document, config: IngestConfig) -> dict[str, Any]:
    """The first sentences of a document's first passage, or the first events of its chain."""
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
