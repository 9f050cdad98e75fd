"""Commands that read a store."""

from typing import Annotated

import duckdb
from typer import Argument

from flows.cli import options
from flows.cli.terminal import terminal
from flows.cli.wording import command_to_go_on, stage_row
from storage import artifacts, runs, views
from storage.records import Manifest
from storage.store import DamageError, Store
from tasks.display import summary
from thenwhat.errors import InputError

_ROWS_IN_A_TABLE = 1000


def status(
    run_id: options.RunId = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    as_json: options.Json = False,
) -> None:
    """Show each stage of the newest run, and how to go on from a failed one."""
    opened = Store.existing(store)
    run = runs.find_run(opened, run_id)
    stages = [(entry, _manifest(opened, entry)) for entry in run.stages]
    log, command = opened.path(runs.log_path(run.id)), command_to_go_on(opened, run)
    if as_json:
        help_for = {state: {"log": log, "command": command} for state in ("failed", "paused")}
        terminal.json(stage_row(e, made) | help_for.get(e.state, {}) for e, made in stages)
        return
    terminal.print(f"Run {run.id}" + (f", version {run.version}\n" if run.version else "\n"))
    terminal.table(
        ["stage", "state", "artifact", "result"],
        [[e.label, e.state, e.artifact, _result(made, run)] for e, made in stages],
    )
    terminal.print()
    for entry, made in stages:
        if entry.error:
            terminal.print(f"{entry.label} failed: {entry.error}")
        elif made and entry.system:
            folder = made.files["model"][0].path.rpartition("/")[0]
            terminal.print(f"{entry.system}: {opened.path(folder)}")
    if run.error and not any(entry.error for entry in run.stages):
        terminal.print(f"The run failed between stages: {run.error}")
    terminal.print(f"Log: {log}")
    if command:
        terminal.print(f"To go on: {command}")


def _manifest(store: Store, entry: runs.StageRecord) -> Manifest | None:
    try:
        return artifacts.load(store, entry.result) if entry.result else None
    except DamageError as error:
        entry.state, entry.result, entry.error = "failed", None, str(error)
        return None


def _result(manifest: Manifest | None, run: runs.RunRecord) -> str:
    if manifest is None:
        return ""
    lines = [summary(manifest.counts)]
    lines += (f"left out, {why}: {count:,}" for why, count in manifest.drops.items() if count)
    if manifest.commit != run.commit:
        lines.append(f"made by other code ({manifest.commit or manifest.libraries['thenwhat']})")
    return "\n".join(lines)


def sql(
    query: Annotated[str, Argument(help="A DuckDB query.", show_default=False)],
    store: options.StoreUrl = options.DEFAULT_STORE,
    as_json: options.Json = False,
) -> None:
    """Query the newest run: documents, problems, events, chains, predictions and scores."""
    opened = Store.existing(store)
    try:
        with views.connect_to_run(opened, runs.find_run(opened)) as connection:
            result = connection.execute(query)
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
