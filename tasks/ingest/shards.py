"""Turn corpus files into the rows of ingest's tables, and write those as shards."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from storage import schemas
from storage.identity import digest_of
from storage.records import File, Output
from storage.store import Store
from tasks.config import IngestConfig
from tasks.ingest.sources import Source, content_digest
from thenwhat.corpus import read_documents
from thenwhat.corpus.document import Document, Problem
from thenwhat.corpus.segmentation import Passage, passages
from thenwhat.errors import TransientError
from thenwhat.examples import context_columns
from thenwhat.text import clean
from thenwhat.types import OrderingInput

Row = tuple[str, dict[str, Any]]  # a table's name, and a row of it

_MAX_SHARD_FACTOR = 2  # times the target size
_ROWS_PER_FILE = 20_000  # of any table but `documents`
_TABLES = {**schemas.INGESTED, "contexts": schemas.CONTEXTS}
_SMALL_FILE_BYTES = 50_000
_MAX_UNGROUPED_FILES = 100
_MAX_GROUP_BYTES = 500_000


def fingerprint(document: Document) -> str:
    """A hash of a document's content, which is the same however it was saved."""
    chain = [[event.predicate, event.text] for event in document.chain]
    if document.context:
        return digest_of([chain, _context_of(document)])[:16]
    return digest_of(chain or clean(document.text))[:16]


def _context_of(document: Document) -> dict[str, Any]:
    return context_columns(OrderingInput.from_offsets(document.chain, document.context))


class CorpusFile:
    """Reads a file as rows, and counts what it keeps and drops."""

    def __init__(self, path: Path, config: IngestConfig) -> None:
        self._path = path
        self._config = config
        self.counts: Counter[str] = Counter()
        self.drops: Counter[str] = Counter()
        self.first_problem: str | None = None

    def rows(self) -> Iterator[Row]:
        """The rows that can be trained on."""
        return (row for row in self.all_rows() if row[0] != "problems")

    def all_rows(self, digest: str = "", duplicates: Container[int] = ()) -> Iterator[Row]:
        """Every row, problems included, except for the documents at the `duplicates` positions."""
        for position, result in enumerate(read_documents(self._path, self._config)):
            if isinstance(result, Problem):
                self.drops[result.reason] += 1
                self.first_problem = self.first_problem or result.detail
                yield "problems", {"file": digest, **asdict(result)}
            elif position in duplicates:
                self.drops["duplicate ready chain" if result.chain else "duplicate document"] += 1
            elif result.chain:
                yield from self._chain_rows(result)
            else:
                yield from self._passage_rows(result)

    def _passage_rows(self, document: Document) -> Iterator[Row]:
        self.counts["sources"] += 1
        source_id = fingerprint(document)
        document_passages = passages(document, self._config.cuts(document.is_book), self.drops)
        for number, passage in enumerate(document_passages):
            self.counts["passages"] += 1
            self.counts["sentences"] += len(passage.sentences)
            ids = {"doc_id": f"{source_id}-{number}", "source_id": source_id}
            yield "documents", ids | _text_columns(document.name, passage)

    def _chain_rows(self, document: Document) -> Iterator[Row]:
        self.counts["ready chains"] += 1
        chain_id, events = fingerprint(document), document.chain
        # The chains of one document stay on one side of the split.
        source_id = digest_of(["ready", document.name])[:16] if document.name else chain_id
        ids = {"doc_id": f"{chain_id}-0", "source_id": source_id}
        text = Passage(document.text, document.sentences or ())
        yield "ready_documents", ids | _text_columns(document.name, text)
        chain = {
            "chain_id": f"{ids['doc_id']}:{'-'.join(str(i) for i in range(len(events)))}",
            "length": len(events),
            "events": [
                {"event": i, "sentence": i, "predicate": event.predicate, "text": event.text}
                for i, event in enumerate(events)
            ],
        }
        yield "ready_chains", ids | chain
        if document.context or document.data_set:
            described = {"length": len(events), "data_set": document.data_set}
            yield "contexts", ids | described | _context_of(document)


def _text_columns(name: str | None, passage: Passage) -> dict[str, Any]:
    sentences = [{"start": start, "end": end} for start, end in passage.sentences]
    return {"source_name": name, "text": passage.text, "sentences": sentences}


def write_shards(store: Store, rows: Iterable[Row], target_size: int) -> dict[str, list[File]]:
    """Write rows as shards. Boundaries are content-defined, so an edit moves no distant one."""
    files: dict[str, list[File]] = {}
    buffers: dict[str, list[dict[str, Any]]] = {}
    size = 0

    def write(table: str) -> None:
        shard = store.write_rows(buffers.pop(table), _TABLES[table])
        files.setdefault(table, []).extend(shard)

    for table, row in rows:
        buffers.setdefault(table, []).append(row)
        if table == "documents":
            sentences = len(row["sentences"])
            size += sentences
            is_boundary = int(digest_of(row["doc_id"]), 16) % target_size < sentences
            if is_boundary or size >= _MAX_SHARD_FACTOR * target_size:
                write(table)
                size = 0
        elif len(buffers[table]) == _ROWS_PER_FILE:
            write(table)
    for table in list(buffers):
        write(table)
    return files


class FileGroup(NamedTuple):
    """A unit of ingest's work: one file, or many small ones that share their shards."""

    sources: dict[str, Source]  # by digest, in order

    def fingerprints(self, store: Store, config: IngestConfig) -> Output:
        rows = (
            {"file": digest, "position": position, "fingerprint": fingerprint(result)}
            for digest, path in self._files()
            for position, result in enumerate(read_documents(path, config))
            if isinstance(result, Document)
        )
        return Output(files={"fingerprints": store.write_rows(rows, schemas.FINGERPRINTS)})

    def write(
        self, store: Store, config: IngestConfig, duplicates: Mapping[str, Container[int]]
    ) -> Output:
        counts: Counter[str] = Counter()
        drops: Counter[str] = Counter()

        def rows() -> Iterator[Row]:
            for digest, path in self._files():
                file = CorpusFile(path, config)
                yield from file.all_rows(digest, duplicates.get(digest, ()))
                counts.update(file.counts)
                drops.update(file.drops)

        files = write_shards(store, rows(), config.shard_sentences)
        return Output(files=files, counts=counts, drops=drops)

    def _files(self) -> Iterator[tuple[str, Path]]:
        for digest, source in self.sources.items():
            with source.local_copy() as path:
                yield digest, path
                if content_digest(path) != digest:
                    raise TransientError(f"{source.location} changed while it was being read.")


def group_files(by_digest: Mapping[str, Source]) -> list[FileGroup]:
    """Group small files, as a shard of one short story costs more to open than to process."""
    sizes = {digest: source.byte_count() for digest, source in sorted(by_digest.items())}
    small = {digest: size for digest, size in sizes.items() if size < _SMALL_FILE_BYTES}
    grouped = small if len(small) > _MAX_UNGROUPED_FILES else {}
    groups = [*([digest] for digest in sizes if digest not in grouped), *_split_by_digest(grouped)]
    return [FileGroup({digest: by_digest[digest] for digest in group}) for group in groups]


def _split_by_digest(sizes: dict[str, int], bit: int = 0) -> Iterator[list[str]]:
    """Halve a group by its digests' bits, so that a new file changes only its own group."""
    if sum(sizes.values()) <= _MAX_GROUP_BYTES:
        if sizes:
            yield list(sizes)
        return
    for side in (0, 1):
        half = {
            digest: size for digest, size in sizes.items() if int(digest, 16) >> bit & 1 == side
        }
        yield from _split_by_digest(half, bit + 1)
