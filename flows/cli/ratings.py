"""Commands for human evaluation: export a rating sheet of infilled events, and score it."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from flows.cli import options
from flows.cli.help import Command, add_section, command_group
from flows.cli.terminal import terminal
from storage import names
from storage.ratings import (
    Filled,
    Sheet,
    filled_path,
    filled_sheets,
    save_filled,
    save_sheet,
    sheets,
)
from storage.store import Store
from tasks.report.rating_sheets import QUESTIONS, as_csv, draw_sheet, read_filled
from tasks.report.ratings import rated_differences, rated_scores
from thenwhat.errors import InputError

ratings = command_group("thenwhat ratings", "Have people rate the events that models wrote.")


def export(
    file: Annotated[
        Path, Argument(metavar="FILE.csv", help="The sheet to write. It must not exist.")
    ],
    version: Annotated[
        str, Option(metavar="NAME", help="The version to rate: v1, v2, ... or latest.")
    ] = names.LATEST,
    examples: Annotated[int, Option(min=1, metavar="N", help="How many examples to sample.")] = 30,
    seed: Annotated[int, Option(min=0, metavar="N", help="Seeds the sample and its order.")] = 0,
    store: options.StoreUrl = options.DEFAULT_STORE,
) -> None:
    """Write a blind, shuffled rating sheet.

    Which model wrote each event is recorded only in the store.
    """
    if file.suffix.lower() != ".csv":
        raise InputError(f"The sheet is CSV, so its name should end in .csv, unlike {file}.")
    opened = Store.existing(store)
    sheet = draw_sheet(opened, names.find_version(opened, version), examples, seed)
    save_sheet(opened, sheet)
    try:
        with file.expanduser().open("xb") as written:
            written.write(as_csv(sheet))
    except FileExistsError:
        raise InputError(f"{file} is already there, and may hold ratings: name another.") from None
    except OSError as error:
        raise InputError(f"{file} cannot be written ({error.strerror}).") from error
    sampled = max(map(len, sheet.written.values()))
    count = f"all {sampled:,}" if sampled < examples else f"{sampled:,}"
    terminal.note(
        f"Wrote {len(sheet.items):,} items to {file}: {count} "
        f"examples of {sheet.version}, by {', '.join(sheet.written)}.\n"
        "Give each rater a copy, and import each under its rater's name."
    )


def import_filled(
    files: Annotated[
        list[Path], Argument(metavar="FILE", help="A filled sheet, named after its rater.")
    ],
    store: options.StoreUrl = options.DEFAULT_STORE,
    as_json: options.Json = False,
) -> None:
    """Save filled sheets in the store, and show the scores.

    A rater's new file replaces their previous one.
    """
    opened = Store.existing(store)
    known = {sheet.name: sheet for sheet in sheets(opened)}
    imported = _read_all([file.expanduser() for file in files], list(known.values()))
    for filled in imported:
        _save(opened, filled, known[filled.sheet])
    # `gc` may have removed a sheet's version, whose ratings may still hold for the latest.
    kept = {version.name for version in names.versions(opened)}
    rated = (known[filled.sheet].version for filled in imported)
    for name in dict.fromkeys(name if name in kept else names.LATEST for name in rated):
        _show(opened, names.find_version(opened, name), as_json)


def _read_all(files: list[Path], known: list[Sheet]) -> list[Filled]:
    read: dict[tuple[str, str], tuple[Path, Filled]] = {}
    for file in files:
        if not file.is_file():
            raise InputError(f"There is no file {file}.")
        try:
            filled = read_filled(file, known)
        except OSError as error:
            raise InputError(f"{file} cannot be read ({error.strerror}).") from error
        first, _ = read.setdefault((filled.sheet, filled.rater), (file, filled))
        if not first.samefile(file):
            raise InputError(f"{first} and {file} both name the rater {filled.rater}: rename one.")
    return [filled for _, filled in read.values()]


def _save(store: Store, filled: Filled, sheet: Sheet) -> None:
    earlier = {other.rater: other.answers for other in filled_sheets(store, sheet.name)}
    save_filled(store, filled)
    given, asked = sum(map(len, filled.answers.values())), len(sheet.items) * len(QUESTIONS)
    replaced = ", in place of their earlier ones" if filled.rater in earlier else ""
    terminal.note(f"{filled.rater}: {given:,} of {asked:,} answers{replaced}")
    for rater, answers in earlier.items():
        if rater != filled.rater and answers == filled.answers:
            path = store.path(filled_path(filled))
            terminal.note(f"  They are the same as {rater}'s. If this is a copy, delete {path}.")


def _show(store: Store, version: names.Version, as_json: bool) -> None:
    scores, differences = rated_scores(store, version), rated_differences(store, version)
    if as_json:
        terminal.json({"version": version.name, **row} for row in [*scores, *differences])
        return
    if not scores:
        terminal.print(f"Version {version.name} holds none of the events that were rated.")
        return
    terminal.print(f"Version {version.name}: mean majority rating, with 95% intervals\n")
    cells = "{system}", "{metric}", "{value:.2f} ({low:.2f}-{high:.2f})", "{n}", "{raters}"
    terminal.table(
        ["system", "metric", "score", "examples", "raters"],
        ([cell.format(**row) for cell in cells] for row in scores),
    )
    if differences:
        terminal.print("\nSystem minus other, with the two-sided p of a paired bootstrap\n")
        cells = "{system}", "{other}", "{metric}", "{difference:+.2f}", "{p:.4f}"
        terminal.table(
            ["system", "other", "metric", "difference", "p"],
            ([cell.format(**row) for cell in cells] for row in differences),
        )


add_section(
    ratings,
    "Commands",
    [
        Command("export", export, "sheet.csv --examples 30"),
        Command("import", import_filled, "rater-1.csv rater-2.csv"),
    ],
)
