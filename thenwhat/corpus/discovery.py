"""Expand the files, folders and globs that a user names into a list of corpus files."""

import glob
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from thenwhat.corpus import has_known_suffix, known_suffixes
from thenwhat.corpus.names import is_hidden, is_side_file
from thenwhat.errors import InputError


class Listing(NamedTuple):
    files: list[Path]
    unsupported: list[Path]  # in no format that we read
    side_files: list[Path]  # such as a README, unless it was named
    excluded: list[Path]  # folders


def find_files(
    corpus: Sequence[str], exclude: Callable[[Path], bool] = lambda folder: False
) -> Listing:
    """List a corpus. Folders are searched recursively, without hidden names.

    `exclude` is asked about each folder that a search or a wildcard reaches, and never about one
    that an entry names.
    """
    files: set[Path] = set()
    unsupported: set[Path] = set()
    side_files: set[Path] = set()
    excluded: set[Path] = set()
    for entry in corpus:
        search = _Search(exclude)
        matches = search.matches(entry)
        if not (matches or search.excluded):
            raise InputError(f"No file or folder matches {entry}.")
        is_literal = os.path.exists(os.path.expanduser(entry))
        for match in matches:
            for path in search.files_under(match) if match.is_dir() else [match]:
                if is_side_file(path) and not (is_literal and path == match):
                    side_files.add(path)
                    continue
                # A bare name inside a folder is more often a Makefile than a story.
                is_supported = has_known_suffix(path) and (path == match or bool(path.suffix))
                (files if is_supported else unsupported).add(path)
        excluded |= search.excluded
    return Listing(
        sorted(files, key=str),
        sorted(unsupported - files, key=str),
        sorted(side_files - files, key=str),
        sorted(excluded, key=str),
    )


def empty_corpus_error(corpus: Sequence[str], side_files: Sequence[str] = ()) -> InputError:
    if side_files:
        return InputError(f"The corpus is empty: {side_files[0]} is read only if you name it.")
    return InputError(
        f"The corpus is empty: {', '.join(corpus)} has no file that thenwhat reads "
        f"({', '.join(sorted(filter(None, known_suffixes())))}, compressed or not); "
        "save a PDF or Excel file as text or CSV."
    )


class _Search:
    """The expansion of one entry. Unlike `glob`'s `**`, it ends where symlinks form a cycle."""

    def __init__(self, exclude: Callable[[Path], bool]) -> None:
        self._exclude = exclude
        self._visited: set[tuple[str, tuple[str, ...]]] = set()
        self.excluded: set[Path] = set()

    def matches(self, entry: str) -> list[Path]:
        path = os.path.expanduser(entry)
        if os.path.exists(path):
            return [Path(os.path.abspath(path))]
        root, *pattern = Path(glob.escape(os.getcwd()), path).parts
        matches = self._glob(Path(root), tuple(pattern))
        return [Path(os.path.abspath(match)) for match in matches]

    def files_under(self, folder: Path) -> Iterator[Path]:
        if not self._is_first_visit(folder, ()):
            return
        try:
            names = sorted(os.listdir(folder))
        except OSError as error:
            raise InputError(f"The folder {folder} cannot be listed ({error.strerror}).") from None
        for path in (folder / name for name in names if not is_hidden(name)):
            if not os.path.isdir(path):
                yield path
            elif not self._is_excluded(path):
                yield from self.files_under(path)

    def _glob(self, folder: Path, pattern: tuple[str, ...]) -> Iterator[Path]:
        if not pattern:
            yield folder
            return
        if not (os.path.isdir(folder) and self._is_first_visit(folder, pattern)):
            return
        part, rest = pattern[0], pattern[1:]
        is_recursive = part == "**"
        if is_recursive:
            yield from self._glob(folder, rest)
        for name in sorted(glob.glob("*" if is_recursive else part, root_dir=folder)):
            path = folder / name
            is_wildcard = part not in (name, glob.escape(name))
            if is_wildcard and os.path.isdir(path) and self._is_excluded(path):
                continue
            # A final `**` matches files too.
            descends = is_recursive and (rest or os.path.isdir(path))
            yield from self._glob(path, pattern if descends else rest)

    def _is_first_visit(self, folder: Path, pattern: tuple[str, ...]) -> bool:
        key = (os.path.realpath(folder), pattern)
        if key in self._visited:
            return False
        self._visited.add(key)
        return True

    def _is_excluded(self, folder: Path) -> bool:
        if is_excluded := self._exclude(folder):
            self.excluded.add(folder)
        return is_excluded
