"""The command that shows, traces, compares and exports versions."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from flows.cli import options
from flows.cli.score_tables import show_scores, show_sweep
from flows.cli.terminal import terminal
from flows.cli.training_report import show_training
from flows.outputs import OutputFile, check_replaceable, write_files
from storage import artifacts, names, sweeps
from storage.layout import REPORT_PAGE
from storage.names import Version
from storage.store import Store
from tasks.report.scores import against, compare, scores_of
from tasks.report.sweeps import summary
from thenwhat.errors import InputError

# MERGED Paired differences in the terminal: between two versions, or between the systems of one.
_CELL = ("benchmark", "system", "subset", "metric")
_PAIRED = "Each difference has the 95% interval of a paired bootstrap\n"


def show_comparison(store: Store, before: Version, after: Version, as_json: bool) -> None:
    rows = list(compare(store, before, after))
    if as_json:
        terminal.json(rows)
        return
    terminal.print(_PAIRED)
    terminal.table(
        [*_CELL, before.name, after.name, "difference"],
        (
            [
                *(row[key] for key in _CELL),
                *(None if row[key] is None else f"{row[key]:.1f}" for key in ("before", "after")),
                _difference(row),
            ]
            for row in sorted(rows, key=lambda row: row["benchmark"])
        ),
    )


def show_gains(store: Store, version: Version, other: str, as_json: bool) -> None:
    rows = sorted(against(store, version, other), key=lambda row: row["benchmark"])
    if as_json:
        terminal.json(rows)
        return
    terminal.print(_PAIRED)
    lines = ([*(row[key] for key in _CELL), _difference(row)] for row in rows)
    terminal.table([*_CELL, f"above {other}"], lines)


def _difference(row: dict[str, Any]) -> str:
    if row["difference"] is not None:
        return f"{row['difference']:+.1f} ({row['low']:+.1f} to {row['high']:+.1f})"
    return "" if None in (row["before"], row["after"]) else "other examples"


def report(
    version: Annotated[
        str, Argument(metavar="VERSION", help="v1, v2, ... or latest, which is the default.")
    ] = names.LATEST,
    other: Annotated[
        str | None, Argument(metavar="OTHER", help="A second version, to compare it with.")
    ] = None,
    trace: Annotated[
        bool, Option("--lineage", help="Trace the version back to the corpus files.")
    ] = False,
    training: Annotated[
        bool, Option("--training", help="Show the loss, learning rate and validation curves.")
    ] = False,
    baseline: Annotated[
        str | None,
        Option("--against", metavar="SYSTEM", help="Compare every system with this one."),
    ] = None,
    sweep: Annotated[
        str | None, Option(metavar="NAME", help="Show or export a sweep instead of a version.")
    ] = None,
    html: Annotated[
        Path | None, Option("--html", metavar="FILE", help="Write a self-contained HTML report.")
    ] = None,
    folder: Annotated[
        Path | None,
        Option(
            "--export",
            metavar="DIR",
            help="Merge the scores and predictions into a folder, with Markdown and LaTeX tables.",
        ),
    ] = None,
    run_name: Annotated[
        str | None,
        Option(metavar="NAME", help="Export under this name, replacing any rows that have it."),
    ] = None,
    source: Annotated[
        Path | None,
        Option(
            "--from",
            metavar="DIR",
            help="With --export, copy from another export instead of a version.",
        ),
    ] = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    as_json: options.Json = False,
) -> None:
    """Show the scores of a version, or compare two."""
    if other and (trace or training or html or folder):
        raise InputError("--lineage, --training, --html and --export take one version, not two.")
    views = {"--lineage": trace, "--training": training, "--against": baseline, "--sweep": sweep}
    views["--from"] = str(source or "")
    given = [view for view, value in {**views, "a second version": other}.items() if value]
    if len(given) > 1:
        raise InputError(f"Give {given[0]} or {given[1]}, not both.")
    if sweep and (html or version != names.LATEST):
        raise InputError("--sweep takes no version and no --html: each version's page has it.")
    if (run_name or source) and (not folder or sweep):
        raise InputError("--run-name and --from go with --export DIR, and not with --sweep.")
    if source and (html or version != names.LATEST):
        raise InputError("--from takes no version and no --html.")
    if html:
        check_replaceable(html, REPORT_PAGE)
    if source and folder:
        return _export_folder(source, folder, run_name)
    opened = Store.existing(store)
    if sweep:
        return _report_sweep(opened, sweep, folder, as_json)
    found = names.find_version(opened, version)
    if other:
        show_comparison(opened, found, names.find_version(opened, other), as_json)
    elif trace:
        _show_lineage(opened, found, as_json)
    elif training:
        show_training(opened, found, as_json)
    elif baseline:
        show_gains(opened, found, baseline, as_json)
    elif as_json:
        terminal.json(scores_of(opened, found))
    else:
        show_scores(opened, found)
    if html or folder:
        _write(opened, found, html, folder, run_name)


def _write(
    store: Store, version: names.Version, html: Path | None, folder: Path | None, run: str | None
) -> None:
    from flows.report import page
    from flows.report.export import export

    if html:
        write_files({html: OutputFile(page(store, version), REPORT_PAGE)})
        terminal.note(f"Wrote {version.name} to {html}.")
    if folder:
        for note in export(store, version, folder, run):
            terminal.note(note)
        terminal.note(f"Exported {version.name} to {folder}.")


def _export_folder(source: Path, folder: Path, run: str | None) -> None:
    from flows.report.export import export_folder

    for note in export_folder(source, folder, run):
        terminal.note(note)
    terminal.note(f"Exported {source} to {folder}.")


def _report_sweep(store: Store, name: str, folder: Path | None, as_json: bool) -> None:
    from flows.report.export import export_sweep

    if name not in (known := store.names_in("sweeps")):
        raise InputError(f"There is no sweep {name}: the store has {', '.join(known) or 'none'}.")
    if not (rows := summary(sweeps.find(store, name))):
        raise InputError(f"No point of the sweep {name} has finished.")
    if as_json:
        terminal.json(rows)
    else:
        show_sweep(name, rows)
    if folder:
        export_sweep(name, rows, folder)
        terminal.note(f"Exported the sweep {name} to {folder}.")


def _show_lineage(store: Store, version: names.Version, as_json: bool) -> None:
    made = artifacts.ancestry(store, [version.report])
    columns = ["stage", "artifact", "attempt", "created", "commit"]
    stages = [manifest.model_dump(include={*columns}) for manifest in made]
    # A model that was trained on has more than one corpus behind it.
    corpora = (artifacts.corpus_files(store, one) for one in made if one.stage == "ingest")
    locations = {digest: place for corpus in corpora for digest, place in corpus.items()}
    files = [{"file": place, "digest": digest} for digest, place in locations.items()]
    files.sort(key=lambda row: row["file"] or "")
    if as_json:
        terminal.json([*stages, *files])
        return
    terminal.print(f"Version {version.name}, from the run {version.run}\n")
    terminal.table(columns, ([row[column] for column in columns] for row in stages))
    terminal.print()
    terminal.table(["file", "digest"], ([row["file"], str(row["digest"])[:16]] for row in files))
