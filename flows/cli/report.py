"""The command that shows, traces, compares and exports versions."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from flows.cli import options
from flows.cli.score_tables import show_comparison, show_differences, show_scores, show_sweep
from flows.cli.terminal import terminal
from flows.cli.training_report import show_training
from flows.outputs import OutputFile, check_replaceable, write_files
from storage import artifacts, names, sweeps
from storage.layout import REPORT_PAGE
from storage.store import Store
from tasks.report.scores import scores_of
from tasks.report.sweeps import summary
from thenwhat.errors import InputError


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
    selected = names.find_version(opened, version)
    if other:
        show_comparison(opened, selected, names.find_version(opened, other), as_json)
    elif trace:
        _show_lineage(opened, selected, as_json)
    elif training:
        show_training(opened, selected, as_json)
    elif baseline:
        show_differences(opened, selected, baseline, as_json)
    elif as_json:
        terminal.json(scores_of(opened, selected))
    else:
        show_scores(opened, selected)
    if html or folder:
        _write(opened, selected, html, folder, run_name)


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
    manifests = artifacts.ancestry(store, [version.report])
    columns = ["stage", "artifact", "attempt", "created", "commit"]
    stages = [manifest.model_dump(include=set(columns)) for manifest in manifests]
    # A model that was trained further has more than one corpus behind it.
    corpora = (
        artifacts.corpus_files(store, manifest)
        for manifest in manifests
        if manifest.stage == "ingest"
    )
    locations = {digest: path for corpus in corpora for digest, path in corpus.items()}
    files = [{"file": path, "digest": digest} for digest, path in locations.items()]
    files.sort(key=lambda row: row["file"] or "")
    if as_json:
        terminal.json([*stages, *files])
        return
    terminal.print(f"Version {version.name}, from the run {version.run}\n")
    terminal.table(columns, ([row[column] for column in columns] for row in stages))
    terminal.print()
    terminal.table(["file", "digest"], ([row["file"], str(row["digest"])[:16]] for row in files))
