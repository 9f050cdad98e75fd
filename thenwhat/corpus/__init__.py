"""Read corpus files of any format as documents. `FORMATS` is the one place that lists formats."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath
from typing import NamedTuple

from thenwhat.corpus import archives, limits
from thenwhat.corpus.config import ReadingConfig
from thenwhat.corpus.document import Document, Problem, UnreadableError
from thenwhat.corpus.file import File
from thenwhat.corpus.names import is_hidden, is_side_file, suffix_of
from thenwhat.corpus.readers import (
    arrow,
    delimited,
    docx,
    epub,
    events_narratives,
    jsonl,
    markdown,
    parquet,
    pickles,
    text,
    web_page,
    writing_prompts,
)


class Format(NamedTuple):
    """How to recognise and read one file format."""

    suffixes: tuple[str, ...]
    read: Callable[[File], Iterator[Document | Problem]]
    recognises: Callable[[File], bool] | None = None  # by content, where the suffix does not say
    is_binary: bool = False
    version: int = 1  # raise it when `read` gives other documents, so that stores ingest again


def _read_archive(
    members: Callable[[File, archives.IsWanted], archives.Members], file: File
) -> Iterator[Document | Problem]:
    """Read an archive's members like the files of a folder."""
    if file.depth >= limits.ARCHIVE_DEPTH:
        raise UnreadableError(f"it lies within {file.depth} archives: unpack the outer one")
    for path, member in members(file, _is_corpus_member):
        if member:
            yield from (_prefixed(result, path) for result in _read(member, suffix_of(path)))
            file.budget.check()
        elif _is_hidden_member(path):
            continue
        elif is_side_file(path):
            yield Problem("side file", f"{path} describes the corpus, and is not read", str(path))
        else:
            yield Problem("file in no known format", f"{path} is in no known format", str(path))


def _read_log(file: File) -> Iterator[Document | Problem]:
    return jsonl.read(file) if jsonl.recognises(file) else text.read_log(file)


# In the order in which they are asked to recognise a file. Plain text takes anything, so is last.
FORMATS = {
    "tar": Format(
        (".tar", ".tgz", ".tbz", ".tbz2", ".txz", ".tzst"),
        partial(_read_archive, archives.tar_members),
        archives.is_tar,
        is_binary=True,
    ),
    "parquet": Format((".parquet", ".pq"), parquet.read, parquet.recognises, is_binary=True),
    "arrow": Format(
        (".arrow", ".arrows", ".feather"), arrow.read, arrow.recognises, is_binary=True
    ),
    "epub": Format((".epub",), epub.read, epub.recognises, is_binary=True, version=3),
    "docx": Format((".docx",), docx.read, docx.recognises, is_binary=True),
    "zip": Format(
        (".zip",), partial(_read_archive, archives.zip_members), archives.is_zip, is_binary=True
    ),
    "pickle": Format((".pkl", ".pickle"), pickles.read, pickles.recognises, is_binary=True),
    "jsonl": Format((".jsonl", ".ndjson"), jsonl.read, jsonl.recognises),
    "json": Format((".json",), jsonl.read_json),
    "html": Format((".html", ".htm", ".xhtml"), web_page.read, web_page.recognises),
    "markdown": Format((".md", ".markdown"), markdown.read),
    "log": Format((".log",), _read_log),
    "events-narratives": Format((), events_narratives.read, events_narratives.recognises),
    "writing-prompts": Format((".wp_target",), writing_prompts.read, writing_prompts.recognises),
    "delimited": Format((".csv", ".tsv"), delimited.read, delimited.recognises),
    "text": Format((".txt", ".text", ""), text.read, lambda file: True, version=2),
}


def read_documents(path: Path, config: ReadingConfig | None = None) -> Iterator[Document | Problem]:
    """Read a file of any format. If its suffix is unknown or `.txt`, its content decides."""
    return _read(File.on_disk(path, config), suffix_of(path))


def known_suffixes() -> set[str]:
    return {suffix for format_ in FORMATS.values() for suffix in format_.suffixes}


def has_known_suffix(path: PurePath) -> bool:
    return suffix_of(path) in known_suffixes()


def reader_version(path: PurePath) -> int:
    """A number that rises with the version of any format that this file may hold."""
    format_ = _format_by_suffix(suffix_of(path))
    is_bare = not suffix_of(path)  # OpenWebText's "subset00.xz" is a tar
    if format_ in (FORMATS["zip"], FORMATS["tar"]) or is_bare:
        candidates = list(FORMATS.values())
    elif format_ is None:
        candidates = [
            other for other in FORMATS.values() if other.recognises and not other.is_binary
        ]
    else:
        candidates = [format_]
    return 1 + sum(candidate.version - 1 for candidate in candidates)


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
    return next(
        format_ for format_ in FORMATS.values() if format_.recognises and format_.recognises(file)
    )


def _is_hidden_member(path: PurePath) -> bool:
    return any(is_hidden(part) for part in path.parts if part != "..")


def _is_corpus_member(path: PurePath) -> bool:
    is_supported = bool(path.suffix) and has_known_suffix(path)
    return is_supported and not (_is_hidden_member(path) or is_side_file(path))


def _prefixed(result: Document | Problem, member: PurePath) -> Document | Problem:
    """Say which member of an archive a result is from."""
    if isinstance(result, Document):
        return replace(result, read_as=f"{member}: {result.read_as}")
    place = f"{member}, {result.place}" if result.place else str(member)
    return Problem(result.reason, f"{member}: {result.detail}", place)
