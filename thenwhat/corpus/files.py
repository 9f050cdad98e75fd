"""From the files, folders and globs that a user names to a list of files."""

import glob
import os
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from thenwhat.corpus import SUFFIXES, has_known_suffix, is_hidden
from thenwhat.errors import InputError


class Listing(NamedTuple):
    files: list[Path]
    passed_over: list[Path]  # in no format that we read


def find_files(corpus: Sequence[str], outside: Path | None = None) -> Listing:
    """List a corpus. Folders are searched in depth, less hidden names and the folder `outside`."""
    files: set[Path] = set()
    passed_over: set[Path] = set()

    @cache
    def is_left_out(folder: Path) -> bool:
        return outside is not None and folder.resolve().is_relative_to(outside.resolve())

    for entry in corpus:
        for match in _matches(entry):
            for path in _walk(match) if match.is_dir() else [match]:
                if is_left_out(path.parent):
                    continue
                # A bare name inside a folder is more often a LICENSE than a story.
                wanted = has_known_suffix(path) and (path == match or bool(path.suffix))
                (files if wanted else passed_over).add(Path(os.path.abspath(path)))
    return Listing(sorted(files, key=str), sorted(passed_over - files, key=str))


def empty_corpus(corpus: Sequence[str]) -> InputError:
    return InputError(
        f"The corpus is empty: {', '.join(corpus)} has no file that thenwhat reads "
        f"({', '.join(sorted(filter(None, SUFFIXES)))}, gzipped or not); "
        "save a Word or Excel file as text or CSV."
    )


def _matches(entry: str) -> list[Path]:
    literal = os.path.expanduser(entry)
    found = [literal] if os.path.exists(literal) else glob.glob(literal, recursive=True)
    if not found:
        raise InputError(f"No file or folder matches {entry}.")
    return [Path(match) for match in found]


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"The folder {error.filename} cannot be listed ({error.strerror}).")

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        seen.add(Path(parent).resolve())
        folders[:] = (
            name
            for name in folders
            if not is_hidden(name) and Path(parent, name).resolve() not in seen
        )
        yield from (Path(parent, name) for name in names if not is_hidden(name))
