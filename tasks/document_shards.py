"""One corpus file as shards of passages."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from storage import schemas
from storage.identity import digest_of
from storage.records import File, Output
from storage.store import Store
from tasks.config import IngestConfig
from thenwhat.corpus import read_documents
from thenwhat.corpus.document import Problem
from thenwhat.corpus.passages import passages
from thenwhat.text import clean

_LARGEST_SHARD = 2  # times the usual size


class CorpusFile:
    """Reads a file, and keeps count of what it leaves out."""

    def __init__(self, path: Path, config: IngestConfig) -> None:
        self._path = path
        self._config = config
        self.counts: Counter[str] = Counter()
        self.drops: Counter[str] = Counter()
        self.first_problem: str | None = None

    def rows(self) -> Iterator[dict[str, Any]]:
        seen = set()
        for document in read_documents(self._path):
            if isinstance(document, Problem):
                self.drops[document.reason] += 1
                self.first_problem = self.first_problem or document.detail
                continue
            source_id = digest_of(clean(document.text))[:16]
            if source_id in seen:
                self.drops["duplicate document"] += 1
                continue
            seen.add(source_id)
            self.counts["sources"] += 1
            found = passages(document, self._config.cuts(document.is_book), self.drops)
            for number, (text, sentences) in enumerate(found):
                self.counts.update(passages=1, sentences=len(sentences))
                yield {
                    "doc_id": f"{source_id}-{number}",
                    "source_id": source_id,
                    "source_name": document.name,
                    "text": text,
                    "sentences": [{"start": start, "end": end} for start, end in sentences],
                }

    def write(self, store: Store) -> Output:
        shards: list[File] = []
        for rows in _shards(self.rows(), self._config.shard_sentences):
            shards += store.write_rows(rows, schemas.DOCUMENTS, per_file=len(rows))
        return Output(
            files={"documents": shards},
            counts=self.counts,
            drops=self.drops,
            details={"first_problem": self.first_problem},
        )


def _shards(rows: Iterator[dict[str, Any]], usual_size: int) -> Iterator[list[dict[str, Any]]]:
    """The passages themselves say where a shard ends, so an edit moves no boundary far away."""
    shard, size = [], 0
    for row in rows:
        shard.append(row)
        sentences = len(row["sentences"])
        size += sentences
        ends_here = int(digest_of(row["doc_id"]), 16) % usual_size < sentences
        if ends_here or size >= _LARGEST_SHARD * usual_size:
            yield shard
            shard, size = [], 0
    if shard:
        yield shard
