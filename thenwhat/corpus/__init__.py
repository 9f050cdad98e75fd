"""Corpus formats. To add one, write its reader and give it a line in `FORMATS`."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePath, PurePosixPath
from typing import NamedTuple
from zipfile import ZipFile, ZipInfo

from thenwhat.corpus.compression import member_name
from thenwhat.corpus.config import ReadingConfig
from thenwhat.corpus.document import Document, Problem, UnreadableError
from thenwhat.corpus.file import File
from thenwhat.corpus.readers import (
    delimited,
    epub,
    events_narratives,
    parquet,
    pickles,
    records,
    text,
)


class Format(NamedTuple):
    suffixes: tuple[str, ...]
    read: Callable[[File], Iterator[Document | Problem]]
    recognises: Callable[[File], bool]
    version: int = 1  # raise it when `read` gives other documents, so that stores ingest again


def _is_zip(file: File) -> bool:
    return file.magic.startswith(b"PK\x03\x04")


def _read_zip(file: File) -> Iterator[Document | Problem]:
    """An archive is read as a folder is."""
    if file.in_archive:
        raise UnreadableError("it is an archive within an archive: unpack the outer one")
    with file.as_zip() as archive:
        if "[Content_Types].xml" in archive.namelist():
            raise UnreadableError("it is a Word or Excel file: save it as plain text or CSV")
        members = list(_visible_members(archive))
        # Gzip declares no size. Opening a member tries it out, so a bomb is refused unparsed.
        for path, member in members:
            if path.suffix.lower() == ".gz" and has_known_suffix(path):
                with suppress(UnreadableError):
                    _ = file.member(archive, member).magic
                file.budget.check()
        for path, member in members:
            if path.suffix and has_known_suffix(path):
                results = _read(file.member(archive, member), suffix_of(path))
                yield from (_within(result, path) for result in results)
                file.budget.check()
            else:
                yield Problem("file in no known format", f"{path} is in no known format", str(path))


def _visible_members(archive: ZipFile) -> Iterator[tuple[PurePosixPath, ZipInfo]]:
    for member in sorted(archive.infolist(), key=lambda member: member.filename):
        path = PurePosixPath(member_name(member).replace("\\", "/"))
        if not (member.is_dir() or any(is_hidden(part) for part in path.parts if part != "..")):
            yield path, member


def _within(found: Document | Problem, member: PurePath) -> Document | Problem:
    if isinstance(found, Document):
        return replace(found, read_as=f"{member}: {found.read_as}")
    place = f"{member}, {found.place}" if found.place else str(member)
    return Problem(found.reason, f"{member}: {found.detail}", place)


_TEXT = (".txt", ".text", "")
# A file's suffix gives its format. One that may be any text has the first that recognises it.
FORMATS = {
    "parquet": Format((".parquet", ".pq"), parquet.read, parquet.recognises),
    "epub": Format((".epub",), epub.read, epub.recognises, version=2),
    "zip": Format((".zip",), _read_zip, _is_zip, version=2),  # it may hold any of the others
    "pickle": Format((".pkl", ".pickle"), pickles.read, pickles.recognises),
    "jsonl": Format((".jsonl", ".ndjson"), records.read, records.recognises),
    "events-narratives": Format((), events_narratives.read, events_narratives.recognises),
    "delimited": Format((".csv", ".tsv"), delimited.read, delimited.recognises),
    "text": Format(_TEXT, text.read, lambda file: True),
}
SUFFIXES = {suffix: known for known in FORMATS.values() for suffix in known.suffixes}


def suffix_of(path: PurePath) -> str:
    return os.path.splitext(path.name.lower().removesuffix(".gz"))[1].rstrip(".")


def has_known_suffix(path: PurePath) -> bool:
    return suffix_of(path) in SUFFIXES


def reader_version(path: PurePath) -> int:
    return SUFFIXES.get(suffix_of(path), FORMATS["text"]).version


def is_hidden(name: str) -> bool:
    """Besides dot files: what macOS adds to an archive, and Office's lock files."""
    return name.startswith((".", "~$")) or name == "__MACOSX"


def read_documents(path: Path, config: ReadingConfig | None = None) -> Iterator[Document | Problem]:
    """Read a file of any format. If its suffix is unknown, its content decides."""
    return _read(File.on_disk(path, config), suffix_of(path))


def _read(file: File, suffix: str) -> Iterator[Document | Problem]:
    is_empty = True
    try:
        for found in _format_of(file, suffix).read(file):
            if isinstance(found, Problem) or found.text.strip():
                is_empty = False
                yield found
    except UnreadableError as error:
        file.skipped.append(Problem(error.reason, str(error)))
    yield from file.skipped or [Problem("empty file", "it holds no text")] * is_empty


def _format_of(file: File, suffix: str) -> Format:
    if suffix in SUFFIXES and suffix not in _TEXT:
        return SUFFIXES[suffix]
    return next(known for known in FORMATS.values() if known.recognises(file))
