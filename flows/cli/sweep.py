"""`thenwhat sweep`: the pipeline over a grid of settings."""

import sys
from collections.abc import Sequence
from typing import Annotated

from typer import Argument, Option

from flows import embedded, grid
from flows.cli import options
from flows.cli.execution import check_requests, logged, storage_retries
from flows.cli.progress import live_display
from flows.cli.score_tables import show_sweep
from flows.cli.terminal import terminal
from flows.grid import PlannedPoint, as_text
from flows.planning import Choices
from storage import runs, sweeps
from storage.sweeps import Point
from tasks.report.sweeps import summary
from tasks.runtime.cluster import require_ray


def sweep(
    name: Annotated[
        str, Option("--name", metavar="NAME", help="The sweep to create, or to add points to.")
    ],
    corpus: Annotated[
        list[str] | None, Argument(metavar="CORPUS", help=options.CORPUS_HELP)
    ] = None,
    vary: Annotated[
        list[str] | None,
        Option(
            metavar="KEY=A,B,C",
            help="A config key, or `corpus`, and the values to try. May be repeated.",
        ),
    ] = None,
    preset: options.Preset = None,
    config: options.ConfigFile = None,
    settings: options.Settings = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    data: options.Data = None,
    workers: options.Workers = None,
    ray: options.Ray = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only check and list the points.")] = False,
    as_json: options.Json = False,
) -> None:
    """Run the pipeline over a grid of settings.

    Each combination of values is a point. Scores are averaged over points that differ only in
    their seeds.
    """
    sweeps.check_name(name)
    if not dry_run:
        require_ray()
    choices = Choices(store, preset, config, settings or [], data, workers, ray)
    planned = grid.points(corpus or [], grid.read_axes(vary or []), choices)
    with live_display("check the inputs"):
        check_requests([point.request for point in planned])
    opened = planned[0].request.store
    with_retries = storage_retries(planned[0].request.config.retry)
    with opened.opening():
        with_retries(sweeps.find, opened, name)
    if dry_run:
        return _show_points(planned, as_json)

    with_retries(opened.initialise)
    with logged(opened, f"sweep-{runs.new_run_id()}"), live_display("sweep") as display:
        with display.progress("start Prefect", 0):
            embedded.start_prefect()
        points = _as_flow(name, planned)
    rows = summary(sweeps.find(opened, name))
    if as_json:
        terminal.json(rows)
    elif rows:
        terminal.note()
        show_sweep(name, rows)
    for plan, point in zip(planned, points, strict=True):
        if point.state != "done":
            terminal.note(f"{plan.label}: {point.state}. {point.error or ''}".rstrip())
    if any(point.state != "done" for point in points):
        terminal.note("The same command resumes from here.")
    if any(point.state == "failed" for point in points):
        sys.exit(1)


def _as_flow(name: str, planned: Sequence[PlannedPoint]) -> list[Point]:
    from prefect import flow

    from flows.sweep import run_sweep

    @flow(name="thenwhat-sweep", flow_run_name=lambda: name, persist_result=False)
    def command() -> list[Point]:
        return run_sweep(name, planned)

    return command()


def _show_points(planned: Sequence[PlannedPoint], as_json: bool) -> None:
    if as_json:
        terminal.json({"varied": plan.varied, "settings": plan.settings} for plan in planned)
        return
    shared = (item for item in planned[0].settings.items() if item[0] not in planned[0].varied)
    terminal.table(["key", "value"], ((key, as_text(value)) for key, value in shared))
    terminal.print()
    rows = ([i, *map(as_text, plan.varied.values())] for i, plan in enumerate(planned, start=1))
    terminal.table(["point", *planned[0].varied], rows)
