"""Corpus files as the rows of ingest's tables, and those rows as shards."""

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

Row = tuple[str, dict[str, Any]]  # with its table

_LARGEST_SHARD = 2  # times the usual size
_ROWS_IN_A_FILE = 20_000  # of any table but `documents`
_TABLES = {**schemas.INGESTED, "contexts": schemas.CONTEXTS}


def fingerprint(document: Document) -> str:
    """The same for two copies, however each was saved."""
    chain = [[event.predicate, event.text] for event in document.chain]
    if document.context:
        return digest_of([chain, _context_of(document)])[:16]
    return digest_of(chain or clean(document.text))[:16]


def _context_of(document: Document) -> dict[str, Any]:
    return context_columns(OrderingInput.from_offsets(document.chain, document.context))


class CorpusFile:
    """Reads a file, and keeps count of what it leaves out."""

    def __init__(self, path: Path, config: IngestConfig) -> None:
        self._path = path
        self._config = config
        self.counts: Counter[str] = Counter()
        self.drops: Counter[str] = Counter()
        self.first_problem: str | None = None

    def rows(self) -> Iterator[Row]:
        """Those that can be trained on."""
        return (row for row in self.every_row() if row[0] != "problems")

    def every_row(self, digest: str = "", copies: Container[int] = ()) -> Iterator[Row]:
        """`copies` are the positions of what is read elsewhere."""
        for position, found in enumerate(read_documents(self._path, self._config)):
            if isinstance(found, Problem):
                self.drops[found.reason] += 1
                self.first_problem = self.first_problem or found.detail
                yield "problems", {"file": digest, **asdict(found)}
            elif position in copies:
                self.drops["duplicate ready chain" if found.chain else "duplicate document"] += 1
            elif found.chain:
                yield from self._chain_rows(found)
            else:
                yield from self._passage_rows(found)

    def _passage_rows(self, document: Document) -> Iterator[Row]:
        self.counts["sources"] += 1
        source_id = fingerprint(document)
        found = passages(document, self._config.cuts(document.is_book), self.drops)
        for number, passage in enumerate(found):
            self.counts["passages"] += 1
            self.counts["sentences"] += len(passage.sentences)
            ids = {"doc_id": f"{source_id}-{number}", "source_id": source_id}
            yield "documents", ids | _text_columns(document.name, passage)

    def _chain_rows(self, document: Document) -> Iterator[Row]:
        self.counts["ready chains"] += 1
        own_id, events = fingerprint(document), document.chain
        # The chains of one document stay on one side of the split.
        source_id = digest_of(["ready", document.name])[:16] if document.name else own_id
        ids = {"doc_id": f"{own_id}-0", "source_id": source_id}
        text = Passage(document.text, document.sentences or ())
        yield "ready_documents", ids | _text_columns(document.name, text)
        chain = {
            "chain_id": f"{ids['doc_id']}:{'-'.join(map(str, range(len(events))))}",
            "length": len(events),
            "events": [
                {"event": at, "sentence": at, "predicate": event.predicate, "text": event.text}
                for at, event in enumerate(events)
            ],
        }
        yield "ready_chains", ids | chain
        if document.context or document.data_set:
            described = {"length": len(events), "data_set": document.data_set}
            yield "contexts", ids | described | _context_of(document)


def _text_columns(name: str | None, passage: Passage) -> dict[str, Any]:
    sentences = [{"start": start, "end": end} for start, end in passage.sentences]
    return {"source_name": name, "text": passage.text, "sentences": sentences}


def write_shards(store: Store, rows: Iterable[Row], usual_size: int) -> dict[str, list[File]]:
    """The passages themselves say where a shard ends, so an edit moves no boundary far away."""
    files: dict[str, list[File]] = {}
    waiting: dict[str, list[dict[str, Any]]] = {}
    size = 0

    def write(table: str) -> None:
        shard = store.write_rows(waiting.pop(table), _TABLES[table])
        files.setdefault(table, []).extend(shard)

    for table, row in rows:
        waiting.setdefault(table, []).append(row)
        if table == "documents":
            sentences = len(row["sentences"])
            size += sentences
            ends_here = int(digest_of(row["doc_id"]), 16) % usual_size < sentences
            if ends_here or size >= _LARGEST_SHARD * usual_size:
                write(table)
                size = 0
        elif len(waiting[table]) == _ROWS_IN_A_FILE:
            write(table)
    for table in list(waiting):
        write(table)
    return files


# MERGED The units of ingest's work: a file, or many small ones, which then share their shards.
_SMALL_FILE = 50_000  # bytes
_FEW_FILES = 100
_LARGEST_GROUP = 500_000  # bytes


class Part(NamedTuple):
    sources: dict[str, Source]  # by digest, in order

    def fingerprints(self, store: Store, config: IngestConfig) -> Output:
        rows = (
            {"file": digest, "position": position, "fingerprint": fingerprint(found)}
            for digest, path in self._files()
            for position, found in enumerate(read_documents(path, config))
            if isinstance(found, Document)
        )
        return Output(files={"fingerprints": store.write_rows(rows, schemas.FINGERPRINTS)})

    def write(
        self, store: Store, config: IngestConfig, copies: Mapping[str, Container[int]]
    ) -> Output:
        counts: Counter[str] = Counter()
        drops: Counter[str] = Counter()

        def rows() -> Iterator[Row]:
            for digest, path in self._files():
                file = CorpusFile(path, config)
                yield from file.every_row(digest, copies.get(digest, ()))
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


def parts_of(by_digest: Mapping[str, Source]) -> list[Part]:
    """A shard of one short story would cost each later stage more to open than to do."""
    sizes = {digest: source.byte_count() for digest, source in sorted(by_digest.items())}
    small = {digest: size for digest, size in sizes.items() if size < _SMALL_FILE}
    grouped = small if len(small) > _FEW_FILES else {}
    groups = [*([digest] for digest in sizes if digest not in grouped), *_groups(grouped)]
    return [Part({digest: by_digest[digest] for digest in group}) for group in groups]


def _groups(sizes: dict[str, int], bit: int = 0) -> Iterator[list[str]]:
    """Halved by the bits of their digests, so that a new file changes only its own group."""
    if sum(sizes.values()) <= _LARGEST_GROUP:
        yield from [list(sizes)] if sizes else []
        return
    for side in (0, 1):
        half = {
            digest: size for digest, size in sizes.items() if int(digest, 16) >> bit & 1 == side
        }
        yield from _groups(half, bit + 1)
