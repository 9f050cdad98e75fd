"""The units of ingest's work: a file, or many small ones, which then share their shards."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from storage import schemas
from storage.records import Output
from storage.store import Store
from tasks.config import IngestConfig
from tasks.document_shards import CorpusFile, Row, fingerprint, write_shards
from tasks.sources import Source, content_digest
from thenwhat.corpus import read_documents
from thenwhat.corpus.document import Document
from thenwhat.errors import PassingFault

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
            with source.on_this_machine() as path:
                yield digest, path
                if content_digest(path) != digest:
                    raise PassingFault(f"{source.location} changed while it was being read.")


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
