"""Commands that list and fetch public data sets."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from shlex import quote
from typing import Annotated, Any

from rich import filesize
from typer import Argument, Option, Typer

from flows.cli import options
from flows.cli.terminal import terminal
from thenwhat.benchmarks import training_sets
from thenwhat.data.catalogue import Converted, DataSet, data_sets, find_set, sha256_of, survey
from thenwhat.errors import InputError, ThenwhatError, is_full_disk
from thenwhat.examples import chains_in
from thenwhat.srl import load_labeller

data = Typer(help="List and fetch public data sets.", no_args_is_help=True, rich_markup_mode=None)
_Folder = Annotated[
    Path,
    Option("--data", envvar="THENWHAT_DATA", metavar="DIR", help="Holds a folder for each set."),
]


@data.command("list")
def list_sets(data: options.Data = None, as_json: options.Json = False) -> None:
    """Show each set's use, licence and credit, and with --data its state."""
    rows = [_described(one, data and data.expanduser()) for one in data_sets().values()]
    if as_json:
        terminal.json(rows)
        return
    for row in rows:
        flaws = [f"{len(row[key]):,} {key}" for key in ("missing", "differing") if row[key]]
        counts = f" ({', '.join(flaws)})" * bool(flaws and row["state"] != "absent")
        terminal.print(f"{row['name']}: {row['state']}{counts}" if data else row["name"])
        for key in ("use", "licence", "credit", *["get"] * (row["state"] != "present")):
            terminal.print(f"  {key:8} {row[key]}")


def _described(data_set: DataSet, data: Path | None) -> dict[str, Any]:
    folder = (data or Path("DIR")) / data_set.name
    with _using(folder):
        found = survey(data_set, folder) if data else None
    command = f"thenwhat data fetch {data_set.name} --data {quote(str(folder.parent))}"
    return {
        **{key: getattr(data_set, key) for key in ("name", "use", "licence", "credit")},
        "get": data_set.instructions(folder) if data_set.get else command,
        **{key: getattr(found, key, None) for key in ("state", "missing")},
        "differing": found.differing + found.unlike if found else None,
    }


@data.command()
def fetch(
    names: Annotated[list[str], Argument(metavar="NAME...", help="As `data list` shows them.")],
    data: _Folder,
    mirror: Annotated[
        str | None,
        Option(envvar="THENWHAT_MIRROR", metavar="URL", help="Stands in for GitHub's raw files."),
    ] = None,
) -> None:
    """Download sets and check them. It resumes from where it stopped, and overwrites nothing."""
    from thenwhat.data import fetch as fetching

    chosen = [find_set(name) for name in dict.fromkeys(names)]
    # One that has to be asked for ends the command, so those come last.
    for data_set in sorted(chosen, key=lambda one: bool(one.get)):
        folder = data.expanduser() / data_set.name
        with _using(folder), _progress(data_set.name) as show:
            fetched = fetching.fetch(data_set, folder, mirror, show)
        done = f"fetched {fetched:,} of {len(data_set.files):,} files" if fetched else "already"
        terminal.note(f"{data_set.name}: {done} in {folder}")
        terminal.note(f"  Credit: {data_set.credit}. Licence: {data_set.licence}.")
        for file in data_set.files:
            if not file.digest:
                terminal.note(
                    f"  No commit or checksum is known for {file.path}, so only its own CRCs were "
                    f"checked. Its SHA-256 is {sha256_of(folder / file.path)}."
                )
            elif isinstance(file, Converted):
                _warn_if_unlike(file, folder / file.path)


def _warn_if_unlike(file: Converted, path: Path) -> None:
    if not (digest := sha256_of(path)).startswith(file.digest):
        terminal.note(
            f"  Warning: {path} differs from the reference copy (its SHA-256 starts "
            f"{digest[: len(file.digest)]}, not {file.digest}), so results may differ too. "
            "It was kept: to convert it anew, delete it and fetch again."
        )


@data.command()
def chains(
    name: Annotated[str, Argument(help=", ".join(training_sets()) + ".")],
    data: _Folder,
    events: Annotated[
        int | None, Option(min=2, metavar="N", help="Only the chains of so many events.")
    ] = None,
) -> None:
    """Print the labelled chains of a set as JSON Lines, to train on."""
    datasets = training_sets()
    if name not in datasets:
        raise InputError(f"{name} has no labelled chains: choose from {', '.join(datasets)}.")
    folder, reader = data.expanduser() / datasets[name].folder, datasets[name]
    if not reader.files(folder):
        command = f"thenwhat data fetch {folder.name} --data {quote(str(folder.parent))}"
        raise InputError(f"{folder} holds no files of {name}: get them with `{command}`.")
    drops: Counter[str] = Counter()
    with _using(folder):
        stories = reader.read(folder, load_labeller(), drops)
    rows = [row for row in chains_in(stories, name) if events in (None, len(row["events"]))]
    terminal.json(rows)
    terminal.note(f"{len(rows):,} chains from {len(stories):,} documents")
    for why, count in drops.items():
        terminal.note(f"  left out, {why}: {count:,}")


@contextmanager
def _using(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        kind = ThenwhatError if is_full_disk(error) else InputError
        raise kind(f"{error.filename or folder} cannot be used ({error.strerror}).") from error


@contextmanager
def _progress(name: str) -> Iterator[Callable[[int, int, int], None]]:
    with terminal.messages.status(name) as line:
        yield lambda number, total, size: line.update(
            f"{name}: file {number} of {total}, {filesize.decimal(size)}"
        )
