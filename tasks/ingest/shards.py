"""Group corpus files into units of work, and write each group's rows as shards."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from storage import schemas
from storage.identity import digest_of
from storage.records import File, Output
from storage.shard_cache import ShardCache
from storage.store import Store
from tasks.config import IngestConfig
from tasks.ingest.rows import Item, Row, Tally, rows_of
from tasks.ingest.sources import Source
from thenwhat.corpus import read_documents

_RowMaker = Callable[[Iterable[Item], str, IngestConfig], Iterator[Row]]

_MAX_SHARD_FACTOR = 2  # times the target size
_ROWS_PER_FILE = 20_000  # of any table but `documents`
_TABLES = {**schemas.INGESTED, "contexts": schemas.CONTEXTS}
_SMALL_FILE_BYTES = 50_000
_MAX_UNGROUPED_FILES = 100
_MAX_GROUP_BYTES = 500_000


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
    size: int  # in bytes

    @property
    def key(self) -> str:
        return digest_of(["fingerprints", list(self.sources)])

    def fingerprints(
        self, cache: ShardCache, config: IngestConfig, make_rows: _RowMaker = rows_of
    ) -> Output:
        """Its fingerprints, cached apart from `tables`, whose duplicates `gc` may remove."""

        def build() -> Output:
            files = self.tables(cache, config, make_rows).files
            return Output(files={"fingerprints": files.get("fingerprints", [])})

        return cache.get_or_build(self.key, build)

    def tables(
        self, cache: ShardCache, config: IngestConfig, make_rows: _RowMaker = rows_of
    ) -> Output:
        """All that its files hold, duplicates included. They are read unless that is cached."""

        def rows() -> Iterator[Row]:
            for digest, source in self.sources.items():
                with source.verified_copy(digest) as path:
                    yield from make_rows(enumerate(read_documents(path, config)), digest, config)

        def build() -> Output:
            tally = Tally()
            files = write_shards(cache.store, tally.count(rows()), config.shard_sentences)
            return Output(files=files, counts=+tally.counts, drops=tally.drops)

        return cache.get_or_build(digest_of(["tables", list(self.sources)]), build)


def group_files(by_digest: Mapping[str, Source]) -> list[FileGroup]:
    """Group small files, as a shard of one short story costs more to open than to process."""
    sizes = {digest: source.byte_count() for digest, source in sorted(by_digest.items())}
    small = {digest: size for digest, size in sizes.items() if size < _SMALL_FILE_BYTES}
    grouped = small if len(small) > _MAX_UNGROUPED_FILES else {}
    groups = [*([digest] for digest in sizes if digest not in grouped), *_split_by_digest(grouped)]
    return [
        FileGroup(
            {digest: by_digest[digest] for digest in group}, sum(sizes[digest] for digest in group)
        )
        for group in groups
    ]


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
