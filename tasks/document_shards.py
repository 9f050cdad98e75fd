"""Corpus files as the rows of ingest's tables, and those rows as shards."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from storage import schemas
from storage.identity import digest_of
from storage.records import File
from storage.store import Store
from tasks.config import IngestConfig
from thenwhat.benchmarks.examples import context_columns
from thenwhat.corpus import read_documents
from thenwhat.corpus.document import Document, Problem
from thenwhat.corpus.passages import Passage, passages
from thenwhat.scene import Scene
from thenwhat.text import clean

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
    return context_columns(Scene.at_their_offsets(document.chain, document.context))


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
