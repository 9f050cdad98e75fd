"""Commands that read a store."""

from pathlib import Path
from typing import Annotated

import duckdb
from typer import Argument, Option

from flows.cli import options
from flows.cli.terminal import terminal
from flows.cli.wording import scores_of, show_scores, stage_label, stage_row, summary
from flows.export import export
from storage import artifacts, names, runs, views
from storage.records import Manifest
from storage.store import Store
from thenwhat.errors import InputError

_ROWS_IN_A_TABLE = 1000


def status(store: options.StoreUrl = options.DEFAULT_STORE, as_json: options.Json = False) -> None:
    """Show each stage of the newest run."""
    opened = Store.existing(store)
    run = runs.newest_run(opened)
    stages = [(e, artifacts.load(opened, e.result) if e.result else None) for e in run.stages]
    if as_json:
        terminal.json(stage_row(entry, manifest) for entry, manifest in stages)
        return
    terminal.print(f"Run {run.id}" + (f", version {run.version}\n" if run.version else "\n"))
    terminal.table(
        ["stage", "state", "artifact", "result"],
        [
            [stage_label(e), e.state, e.artifact, e.error or _result(made, run)]
            for e, made in stages
        ],
    )
    terminal.print()
    for entry, model in stages:
        if model and entry.system:
            terminal.print(f"{entry.system}: {names.model_folder(opened, model)}")
    terminal.print(f"Log: {opened.path(runs.log_path(run.id))}")
    if any(entry.state == "failed" for entry in run.stages):
        terminal.print("The same command again goes on from the failed stage.")


def _result(manifest: Manifest | None, run: runs.RunRecord) -> str:
    if manifest is None:
        return ""
    lines = [summary(manifest.counts)]
    lines += (f"left out, {why}: {count:,}" for why, count in manifest.drops.items() if count)
    if manifest.commit != run.commit:
        lines.append(f"made by other code ({manifest.commit or manifest.libraries['thenwhat']})")
    return "\n".join(lines)


def report(
    version: Annotated[str, Argument(help="v1, v2, ... or latest.")] = names.LATEST,
    folder: Annotated[
        Path | None,
        Option("--export", metavar="DIR", help="Merge its scores and predictions into a folder."),
    ] = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    as_json: options.Json = False,
) -> None:
    """Show the scores of a version."""
    opened = Store.existing(store)
    found = names.find_version(opened, version)
    if as_json:
        terminal.json(scores_of(opened, found))
    else:
        show_scores(opened, found)
    if folder:
        export(opened, found, folder)
        terminal.note(f"Exported {found.name} to {folder}.")


def sql(
    query: Annotated[str, Argument(help="A DuckDB query.", show_default=False)],
    store: options.StoreUrl = options.DEFAULT_STORE,
    as_json: options.Json = False,
) -> None:
    """Query the newest run: documents, events, chains, predictions and scores."""
    opened = Store.existing(store)
    try:
        result = views.connect_to_run(opened, runs.newest_run(opened)).execute(query)
        if result is None:
            raise InputError("The query is empty.")
        columns = [column[0] for column in result.description or []]
        if as_json:
            rows = iter(result.fetchone, None)
            terminal.json(dict(zip(columns, row, strict=True)) for row in rows)
            return
        terminal.table(columns, result.fetchmany(_ROWS_IN_A_TABLE))
        if result.fetchone():
            terminal.note(f"These are the first {_ROWS_IN_A_TABLE:,} rows; --json prints all.")
    except duckdb.Error as error:
        raise InputError(str(error).split("\n\nLINE")[0]) from None
