"""Read corpus files of any format as documents. `FORMATS` is the one place that lists formats."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePath, PurePosixPath
from typing import NamedTuple
from zipfile import ZipFile, ZipInfo

from thenwhat.corpus.compression import ZIP_MAGIC, member_name
from thenwhat.corpus.config import ReadingConfig
from thenwhat.corpus.document import Document, Problem, UnreadableError
from thenwhat.corpus.file import File
from thenwhat.corpus.readers import (
    delimited,
    epub,
    events_narratives,
    jsonl,
    parquet,
    pickles,
    text,
    writing_prompts,
)


class Format(NamedTuple):
    """How to recognise and read one file format."""

    suffixes: tuple[str, ...]
    read: Callable[[File], Iterator[Document | Problem]]
    recognises: Callable[[File], bool]  # by content, for a file whose suffix does not say
    is_binary: bool = False
    version: int = 1  # raise it when `read` gives other documents, so that stores ingest again


def _is_zip(file: File) -> bool:
    return file.first_bytes.startswith(ZIP_MAGIC)


def _read_zip(file: File) -> Iterator[Document | Problem]:
    """Read an archive's members like the files of a folder."""
    if file.in_archive:
        raise UnreadableError("it is an archive within an archive: unpack the outer one")
    with file.as_zip() as archive:
        if "[Content_Types].xml" in archive.namelist():
            raise UnreadableError("it is a Word or Excel file: save it as plain text or CSV")
        members = list(_visible_members(archive))
        # Gzip declares no size, but opening a member measures it, so a bomb is refused unparsed.
        for path, member in members:
            if path.suffix.lower() == ".gz" and has_known_suffix(path):
                with suppress(UnreadableError):
                    _ = file.member(archive, member).first_bytes
                file.budget.check()
        for path, member in members:
            if path.suffix and has_known_suffix(path):
                results = _read(file.member(archive, member), suffix_of(path))
                yield from (_prefixed(result, path) for result in results)
                file.budget.check()
            else:
                yield Problem("file in no known format", f"{path} is in no known format", str(path))


# In the order in which they are asked to recognise a file. Plain text takes anything, so is last.
FORMATS = {
    "parquet": Format((".parquet", ".pq"), parquet.read, parquet.recognises, is_binary=True),
    "epub": Format((".epub",), epub.read, epub.recognises, is_binary=True, version=3),
    "zip": Format((".zip",), _read_zip, _is_zip, is_binary=True),
    "pickle": Format((".pkl", ".pickle"), pickles.read, pickles.recognises, is_binary=True),
    "jsonl": Format((".jsonl", ".ndjson"), jsonl.read, jsonl.recognises),
    "events-narratives": Format((), events_narratives.read, events_narratives.recognises),
    "writing-prompts": Format((".wp_target",), writing_prompts.read, writing_prompts.recognises),
    "delimited": Format((".csv", ".tsv"), delimited.read, delimited.recognises),
    "text": Format((".txt", ".text", ""), text.read, lambda file: True, version=2),
}


def read_documents(path: Path, config: ReadingConfig | None = None) -> Iterator[Document | Problem]:
    """Read a file of any format. If its suffix is unknown or `.txt`, its content decides."""
    return _read(File.on_disk(path, config), suffix_of(path))


def suffix_of(path: PurePath) -> str:
    """The lower-case suffix, ignoring a final `.gz`."""
    return os.path.splitext(path.name.lower().removesuffix(".gz"))[1].rstrip(".")


def known_suffixes() -> set[str]:
    return {suffix for format_ in FORMATS.values() for suffix in format_.suffixes}


def has_known_suffix(path: PurePath) -> bool:
    return suffix_of(path) in known_suffixes()


def reader_version(path: PurePath) -> int:
    """A number that rises with the version of any format that this file may hold."""
    format_ = _format_by_suffix(suffix_of(path))
    if format_ is FORMATS["zip"]:
        candidates = list(FORMATS.values())
    elif format_ is None:
        candidates = [candidate for candidate in FORMATS.values() if not candidate.is_binary]
    else:
        candidates = [format_]
    return 1 + sum(candidate.version - 1 for candidate in candidates)


def is_hidden(name: str) -> bool:
    """Whether a name is a dot file, an Office lock file, or what macOS adds to an archive."""
    return name.startswith((".", "~$")) or name == "__MACOSX"


def _read(file: File, suffix: str) -> Iterator[Document | Problem]:
    is_empty = True
    try:
        format_ = _format_by_suffix(suffix) or _format_by_content(file)
        for result in format_.read(file):
            if isinstance(result, Problem) or result.text.strip():
                is_empty = False
                yield result
    except UnreadableError as error:
        file.skipped.append(Problem(error.reason, str(error)))
    yield from file.skipped
    if is_empty and not file.skipped:
        yield Problem("empty file", "it holds no text")


def _format_by_suffix(suffix: str) -> Format | None:
    """None for plain text's suffixes too, as such a file may hold a table or JSON Lines."""
    if suffix in FORMATS["text"].suffixes:
        return None
    return next((format_ for format_ in FORMATS.values() if suffix in format_.suffixes), None)


def _format_by_content(file: File) -> Format:
    return next(format_ for format_ in FORMATS.values() if format_.recognises(file))


def _visible_members(archive: ZipFile) -> Iterator[tuple[PurePosixPath, ZipInfo]]:
    for member in sorted(archive.infolist(), key=lambda member: member.filename):
        path = PurePosixPath(member_name(member).replace("\\", "/"))
        if not (member.is_dir() or any(is_hidden(part) for part in path.parts if part != "..")):
            yield path, member


def _prefixed(result: Document | Problem, member: PurePath) -> Document | Problem:
    """Say which member of an archive a result is from."""
    if isinstance(result, Document):
        return replace(result, read_as=f"{member}: {result.read_as}")
    place = f"{member}, {result.place}" if result.place else str(member)
    return Problem(result.reason, f"{member}: {result.detail}", place)
