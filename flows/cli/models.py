"""Commands that list models, export one, and import the authors' checkpoints."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from flows.cli import options
from flows.cli.progress import live_display
from flows.cli.terminal import terminal
from flows.models import catalogue
from flows.models.catalogue import Entry
from flows.models.export import RANK, AdapterForm, export
from flows.models.model_card import tasks_of
from storage.model_lookup import open_store
from tasks.report.scores import as_text
from thenwhat.errors import InputError
from thenwhat.models import TRAINED, import_checkpoint
from thenwhat.models.files import check_free


def list_models(
    model: Annotated[
        str | None, Argument(metavar="MODEL", help="Show only this one, with all its scores.")
    ] = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    as_json: options.Json = False,
) -> None:
    """List the models that you can name, with their scores."""
    if model is None:
        entries = [*catalogue.shipped_entries(), *catalogue.store_entries(open_store(store))]
    else:
        entries = [catalogue.find(model, store)[0]]
    if as_json:
        terminal.json(map(_row, entries))
        return
    for number, entry in enumerate(entries):
        if number:
            terminal.print()
        _show(entry, every_subset=model is not None)


def export_model(
    model: Annotated[str, Argument(metavar="MODEL", help="Anything that --model takes.")],
    folder: Annotated[Path, Argument(metavar="FOLDER", help="A new or empty folder.")],
    adapter: Annotated[
        bool,
        Option("--adapter", help="Write a TemporalBART as its low-rank difference from its base."),
    ] = False,
    rank: Annotated[
        int | None,
        Option(
            min=1,
            metavar="N",
            help=f"The adapter's rank: {RANK}, or twice that if it began as another TemporalBART.",
        ),
    ] = None,
    base: Annotated[
        str | None,
        Option(metavar="ID", help="The adapter's base on the hub, if the record has none."),
    ] = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
) -> None:
    """Write a model to a folder, with a model card."""
    if not adapter and (rank or base):
        raise InputError("--rank and --base are for an adapter: add --adapter.")
    check_free(folder := folder.expanduser())
    entry, source = catalogue.find(model, store)
    for note in export(entry, source, folder, AdapterForm(rank, base) if adapter else None):
        terminal.note(note)
    terminal.note(f"The model is in {folder}: give that to --model.")


def import_model(
    archive: Annotated[
        Path, Argument(metavar="ARCHIVE", help="The authors' model.tar.gz, or its unpacked folder.")
    ],
    folder: Annotated[Path, Argument(metavar="FOLDER", help="A new folder for the model.")],
    tokenizer: Annotated[
        str,
        Option(metavar="NAME|DIR", help="A BART model whose tokenizer has the same vocabulary."),
    ] = "facebook/bart-base",
) -> None:
    """Convert a checkpoint that TemporalBART's authors released."""
    with live_display("convert the checkpoint"):
        import_checkpoint(archive.expanduser(), folder.expanduser(), tokenizer)
    terminal.note(f"The model is in {folder}: give that to --model.")


def _row(entry: Entry) -> dict[str, Any]:
    return {
        "names": entry.names,
        "folder": entry.folder,
        **entry.record.model_dump(include={"model", "base", "budget", "decoding"}),
        "tasks": tasks_of(TRAINED[entry.record.model]),
        **entry.scores.model_dump(),
    }


def _show(entry: Entry, every_subset: bool) -> None:
    record = entry.record
    tasks = ", ".join(tasks_of(TRAINED[record.model]))
    terminal.print(f"{', '.join(entry.names) or '(by its folder)'}: a {record.model}, for {tasks}")
    for line in filter(None, (record.budget, entry.folder)):
        terminal.print(f"  {line}")
    scores = [score for score in entry.scores.scores if every_subset or score.subset == "all"]
    labels = [
        " ".join([s.benchmark, *([s.subset] if every_subset else []), s.metric]).replace("_", " ")
        for s in scores
    ]
    for label, score in zip(labels, scores, strict=True):
        setting = "unchecked" if score.unchecked else score.setting
        chance = "" if score.chance is None else f", chance {score.chance:.1f}"
        width = max(map(len, labels))
        terminal.print(f"  {label:<{width}}  {as_text(dict(score))}  {setting}{chance}")
    if note := entry.scores.note if scores else "It has not been scored.":
        terminal.print(f"  {note}")
