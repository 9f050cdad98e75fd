"""The command that shows, traces, compares and exports versions."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from flows.cli import options
from flows.cli.score_tables import show_scores
from flows.cli.terminal import terminal
from flows.cli.training_report import show_training
from storage import lineage, names
from storage.store import Store
from tasks.scoring import compare, scores_of
from thenwhat.errors import InputError


def report(
    version: Annotated[str, Argument(help="v1, v2, ... or latest.")] = names.LATEST,
    other: Annotated[str | None, Argument(help="A second version, to compare it with.")] = None,
    trace: Annotated[
        bool, Option("--lineage", help="Show what it was made from, back to the corpus files.")
    ] = False,
    training: Annotated[
        bool, Option("--training", help="Show its models' loss, rate, throughput and validation.")
    ] = False,
    html: Annotated[
        Path | None, Option("--html", metavar="FILE", help="Write it as one self-contained page.")
    ] = None,
    folder: Annotated[
        Path | None,
        Option(
            "--export",
            metavar="DIR",
            help="Merge its scores and predictions into a folder, with Markdown and LaTeX tables.",
        ),
    ] = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    as_json: options.Json = False,
) -> None:
    """Show the scores of a version, or compare two."""
    if other and (trace or training or html or folder):
        raise InputError("--lineage, --training, --html and --export take one version, not two.")
    if trace and training:
        raise InputError("Give --lineage or --training, not both.")
    opened = Store.existing(store)
    found = names.find_version(opened, version)
    if other:
        _show_comparison(opened, found, names.find_version(opened, other), as_json)
    elif trace:
        _show_lineage(opened, found, as_json)
    elif training:
        show_training(opened, found, as_json)
    elif as_json:
        terminal.json(scores_of(opened, found))
    else:
        show_scores(opened, found)
    if html or folder:
        _write(opened, found, html, folder)


def _write(store: Store, version: names.Version, html: Path | None, folder: Path | None) -> None:
    from flows.export import export, write_text
    from flows.report import page

    if html:
        write_text(html, page(store, version))
        terminal.note(f"Wrote {version.name} to {html}.")
    if folder:
        export(store, version, folder)
        terminal.note(f"Exported {version.name} to {folder}.")


def _show_comparison(
    store: Store, before: names.Version, after: names.Version, as_json: bool
) -> None:
    rows = list(compare(store, before, after))
    if as_json:
        terminal.json(rows)
        return
    terminal.print("Each difference has the 95% interval of a paired bootstrap\n")
    cell = ("benchmark", "system", "subset", "metric")
    terminal.table(
        [*cell, before.name, after.name, "difference"],
        (
            [
                *(row[key] for key in cell),
                *(None if row[key] is None else f"{row[key]:.1f}" for key in ("before", "after")),
                _difference(row),
            ]
            for row in sorted(rows, key=lambda row: row["benchmark"])
        ),
    )


def _difference(row: dict[str, Any]) -> str:
    if row["difference"] is not None:
        return f"{row['difference']:+.1f} ({row['low']:+.1f} to {row['high']:+.1f})"
    return "" if None in (row["before"], row["after"]) else "other examples"


def _show_lineage(store: Store, version: names.Version, as_json: bool) -> None:
    made = lineage.ancestry(store, [version.report])
    columns = ["stage", "artifact", "attempt", "created", "commit"]
    stages = [manifest.model_dump(include={*columns}) for manifest in made]
    # A model that was trained on has more than one corpus behind it.
    corpora = (lineage.corpus_files(store, one) for one in made if one.stage == "ingest")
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
