"""Turn what a corpus file holds into the rows of ingest's tables."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from storage.identity import digest_of
from tasks.config import IngestConfig
from thenwhat.corpus import read_documents
from thenwhat.corpus.document import Document, Problem
from thenwhat.corpus.segmentation import Passage, passages
from thenwhat.examples import context_columns
from thenwhat.text import clean
from thenwhat.types import OrderingInput

Row = tuple[str, dict[str, Any]]  # a table's name, and a row of it
Item = tuple[int, Document | Problem]  # what a reader yields, after its position in the file


def fingerprint(document: Document) -> str:
    """A hash of a document's content, which is the same however it was saved."""
    chain = [[event.predicate, event.text] for event in document.chain]
    if document.context:
        return digest_of([chain, _context_of(document)])[:16]
    return digest_of(chain or clean(document.text))[:16]


def rows_of(items: Iterable[Item], file_digest: str, config: IngestConfig) -> Iterator[Row]:
    """The rows of a file's documents and problems, duplicates included.

    After each document comes its row of `fingerprints`, which says what it added to the tables,
    counts and drops, so that a duplicate can be removed without reading the file again.
    """
    for position, item in items:
        if isinstance(item, Problem):
            yield "problems", {"file": file_digest, **asdict(item)}
            continue
        document_id = fingerprint(item)
        drops: Counter[str] = Counter()
        if item.chain:
            rows, counts = list(_chain_rows(item, document_id)), {"ready chains": 1}
        else:
            kept = list(passages(item, config.cuts(item.is_book), drops))
            rows = list(_passage_rows(item, document_id, kept))
            sentences = sum(len(passage.sentences) for passage in kept)
            counts = {"sources": 1, "passages": len(kept), "sentences": sentences}
        yield from rows
        place = {"file": file_digest, "position": position, "fingerprint": document_id}
        added = {"tables": [table for table, _ in rows], "counts": counts, "drops": drops}
        yield "fingerprints", place | added


def list_rows(items: Iterable[Item], file_digest: str, config: IngestConfig) -> list[Row]:
    """`rows_of` for a worker, which cannot send a generator back."""
    return list(rows_of(items, file_digest, config))


class Tally:
    """Counts what was kept and dropped, as the rows pass."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.drops: Counter[str] = Counter()
        self.first_problem: str | None = None

    def count(self, rows: Iterable[Row]) -> Iterator[Row]:
        for table, row in rows:
            if table == "fingerprints":
                self.counts.update(row["counts"])
                self.drops.update(row["drops"])
            elif table == "problems":
                self.drops[row["reason"]] += 1
                self.first_problem = self.first_problem or row["detail"]
            yield table, row


def has_usable_text(path: Path, config: IngestConfig, tally: Tally) -> bool:
    """Read a file until its first passage or ready chain."""
    rows = tally.count(rows_of(enumerate(read_documents(path, config)), "", config))
    return any(table in ("documents", "ready_chains") for table, _ in rows)


def _passage_rows(document: Document, source_id: str, kept: list[Passage]) -> Iterator[Row]:
    for number, passage in enumerate(kept):
        ids = {"doc_id": f"{source_id}-{number}", "source_id": source_id}
        yield "documents", ids | _text_columns(document.name, passage)


def _chain_rows(document: Document, chain_id: str) -> Iterator[Row]:
    events = document.chain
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


def _context_of(document: Document) -> dict[str, Any]:
    return context_columns(OrderingInput.from_offsets(document.chain, document.context))


def _text_columns(name: str | None, passage: Passage) -> dict[str, Any]:
    return {"source_name": name, "text": passage.text, "sentences": passage.sentences}
