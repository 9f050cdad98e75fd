"""Find and remove the documents that a corpus holds more than once, in one file or in several."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from storage import schemas, views
from storage.records import File, Output
from storage.store import Store

# The file with the most documents keeps them all, so a new excerpt changes none of its shards.
_RANKED = """
    CREATE TABLE ranked AS
    SELECT file, position, fingerprint,
           row_number() OVER (PARTITION BY fingerprint ORDER BY size DESC, file, position) AS nth
    FROM fingerprints
    JOIN (SELECT file, count(*) AS size FROM fingerprints GROUP BY ALL) USING (file)
"""
_ORIGINS = "SELECT fingerprint, file FROM ranked WHERE nth = 1 ORDER BY fingerprint"
_DUPLICATES = "SELECT file, position FROM ranked WHERE nth > 1 ORDER BY file, position"


class Bitset:
    """A set of positions at one bit each, since half of a corpus may be duplicates."""

    def __init__(self) -> None:
        self.bits = bytearray()

    def add(self, position: int) -> None:
        self.bits += bytes(max(0, position // 8 + 1 - len(self.bits)))
        self.bits[position // 8] |= 1 << position % 8

    def __contains__(self, position: int) -> bool:
        return position // 8 < len(self.bits) and bool(self.bits[position // 8] >> position % 8 & 1)


class Duplicates(NamedTuple):
    by_file: dict[str, Bitset]  # the positions to skip, by file digest
    origins: list[File]  # a table of the file that keeps each document


def find_duplicates(store: Store, fingerprints: Sequence[File]) -> Duplicates:
    by_file: dict[str, Bitset] = {}
    with views.connect(store) as connection:
        views.add_view(connection, "fingerprints", fingerprints, schemas.FINGERPRINTS)
        connection.execute(_RANKED)
        for file, position in iter(connection.execute(_DUPLICATES).fetchone, None):
            by_file.setdefault(file, Bitset()).add(position)
        kept = iter(connection.execute(_ORIGINS).fetchone, None)
        rows = ({"source_id": source_id, "file": file} for source_id, file in kept)
        return Duplicates(by_file, store.write_rows(rows, schemas.ORIGINS))


def remove_duplicates(store: Store, tables: Output, duplicates: Mapping[str, Bitset]) -> Output:
    """Take the documents at these positions, by file, out of a group's tables, counts and drops."""
    counts, drops = Counter(tables.counts), Counter(tables.drops)
    rows_seen: Counter[str] = Counter()
    to_remove: dict[str, Bitset] = defaultdict(Bitset)  # the numbers of rows, by table
    for document in store.read_rows(tables.files["fingerprints"]):
        is_duplicate = document["position"] in duplicates.get(document["file"], ())
        for table in document["tables"]:
            if is_duplicate:
                to_remove[table].add(rows_seen[table])
            rows_seen[table] += 1
        if is_duplicate:
            counts.subtract(dict(document["counts"]))
            drops.subtract(dict(document["drops"]))
            is_chain = "ready_chains" in document["tables"]
            drops["duplicate ready chain" if is_chain else "duplicate document"] += 1
    filtered = {
        table: list(_without_rows(store, tables.files[table], rows))
        for table, rows in to_remove.items()
    }
    files = {table: shards for table, shards in (tables.files | filtered).items() if shards}
    return Output(files=files, counts=+counts, drops=+drops)


def _without_rows(store: Store, shards: Sequence[File], to_remove: Bitset) -> Iterator[File]:
    """Rewrite only the shards that lose a row."""
    start = 0
    for shard in shards:
        keep = [row not in to_remove for row in range(start, start + shard.rows)]
        start += shard.rows
        if all(keep):
            yield shard
        elif any(keep):
            yield store.write_table(store.read_table(shard).filter(keep))
