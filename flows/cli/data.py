"""Commands that list and fetch public datasets."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from shlex import quote
from typing import Annotated, Any

from rich import filesize
from typer import Argument, Option

from flows.cli import options
from flows.cli.help import Command, add_section, command_group
from flows.cli.progress import live_display
from flows.cli.terminal import terminal
from thenwhat.benchmarks import training_sets
from thenwhat.data.catalogue import (
    ConvertedFile,
    DataSet,
    check_folder,
    data_sets,
    find_set,
    sha256_of,
)
from thenwhat.errors import InputError, ThenwhatError, is_full_disk
from thenwhat.examples import chains_in
from thenwhat.srl import load_labeller

data = command_group("thenwhat data", "List and download public datasets and benchmarks.")
_Folder = Annotated[
    Path,
    Option(
        "--data",
        envvar="THENWHAT_DATA",
        metavar="DIR",
        help="The folder that holds a subfolder for each dataset.",
    ),
]


def list_sets(data: options.Data = None, as_json: options.Json = False) -> None:
    """Show each dataset's use, licence and credit.

    With --data, it also says which of them are already downloaded.
    """
    rows = [_describe(data_set, data and data.expanduser()) for data_set in data_sets().values()]
    if as_json:
        terminal.json(rows)
        return
    for row in rows:
        problems = [f"{len(row[key]):,} {key}" for key in ("missing", "differing") if row[key]]
        counts = f" ({', '.join(problems)})" if problems and row["state"] != "absent" else ""
        terminal.print(f"{row['name']}: {row['state']}{counts}" if data else row["name"])
        for key in ("use", "licence", "credit", "get"):
            if key != "get" or row["state"] != "present":
                terminal.print(f"  {key:8} {row[key]}")


def _describe(data_set: DataSet, data: Path | None) -> dict[str, Any]:
    folder = (data or Path("DIR")) / data_set.name
    with _explaining_os_errors(folder):
        status = check_folder(data_set, folder) if data else None
    command = f"thenwhat data fetch {data_set.name} --data {quote(str(folder.parent))}"
    return {
        **{key: getattr(data_set, key) for key in ("name", "use", "licence", "credit")},
        "get": data_set.instructions(folder) if data_set.get else command,
        **{key: getattr(status, key, None) for key in ("state", "missing")},
        "differing": status.differing + status.unlike_reference if status else None,
    }


def fetch_sets(
    names: Annotated[
        list[str], Argument(metavar="NAME", help="A dataset, as `thenwhat data list` names it.")
    ],
    data: _Folder,
    mirror: Annotated[
        str | None,
        Option(
            envvar="THENWHAT_MIRROR",
            metavar="URL",
            help="Download from here instead of from GitHub.",
        ),
    ] = None,
) -> None:
    """Download datasets, and verify their checksums.

    It resumes from where it stopped, and overwrites nothing.
    """
    from thenwhat.data.fetch import fetch

    chosen = [find_set(name) for name in dict.fromkeys(names)]
    # A dataset that must be requested by hand ends the command, so those come last.
    for data_set in sorted(chosen, key=lambda data_set: bool(data_set.get)):
        folder = data.expanduser() / data_set.name
        with _explaining_os_errors(folder), _progress(data_set.name) as show:
            fetched = fetch(data_set, folder, mirror, show)
        done = f"fetched {fetched:,} of {len(data_set.files):,} files" if fetched else "already"
        terminal.note(f"{data_set.name}: {done} in {folder}")
        terminal.note(f"  Credit: {data_set.credit}. Licence: {data_set.licence}.")
        for file in data_set.files:
            if not file.digest:
                terminal.note(
                    f"  No commit or checksum is known for {file.path}, so only its own CRCs were "
                    f"checked. Its SHA-256 is {sha256_of(folder / file.path)}."
                )
            elif isinstance(file, ConvertedFile):
                _warn_if_different(file, folder / file.path)


def _warn_if_different(file: ConvertedFile, path: Path) -> None:
    if not (digest := sha256_of(path)).startswith(file.digest):
        terminal.note(
            f"  Warning: {path} differs from the reference copy (its SHA-256 starts "
            f"{digest[: len(file.digest)]}, not {file.digest}), so results may differ too. "
            "It was kept: to convert it again, delete it and fetch again."
        )


def chains(
    name: Annotated[str, Argument(metavar="NAME", help=f"One of {', '.join(training_sets())}.")],
    data: _Folder,
    events: Annotated[
        int | None, Option(min=2, metavar="N", help="Print only the chains of exactly N events.")
    ] = None,
) -> None:
    """Print a dataset's labelled chains as JSON Lines, to train on."""
    datasets = training_sets()
    if name not in datasets:
        raise InputError(f"{name} has no labelled chains: choose from {', '.join(datasets)}.")
    folder, reader = data.expanduser() / datasets[name].folder, datasets[name]
    if not reader.files(folder):
        command = f"thenwhat data fetch {folder.name} --data {quote(str(folder.parent))}"
        raise InputError(f"{folder} holds no files of {name}: get them with `{command}`.")
    drops: Counter[str] = Counter()
    with _explaining_os_errors(folder), live_display(f"read {name}"):
        stories = reader.read(folder, load_labeller(), drops)
    rows = [row for row in chains_in(stories, name) if events in (None, len(row["events"]))]
    terminal.json(rows)
    terminal.note(f"{len(rows):,} chains from {len(stories):,} documents")
    for reason, count in drops.items():
        terminal.note(f"  dropped, {reason}: {count:,}")


@contextmanager
def _explaining_os_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        error_type = ThenwhatError if is_full_disk(error) else InputError
        raise error_type(
            f"{error.filename or folder} cannot be used ({error.strerror})."
        ) from error


@contextmanager
def _progress(name: str) -> Iterator[Callable[[int, int, int], None]]:
    with live_display(name) as display:
        yield lambda number, total, size: display.relabel(
            f"{name}: file {number} of {total}, {filesize.decimal(size)}"
        )


add_section(
    data,
    "Commands",
    [
        Command("list", list_sets, "--data data"),
        Command("fetch", fetch_sets, "caters mctaco --data data"),
        Command("chains", chains, "matres --data data > matres.jsonl"),
    ],
)
