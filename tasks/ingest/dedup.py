"""Find the documents that a corpus holds more than once, in one file or in several."""

from collections.abc import Sequence
from typing import NamedTuple

from storage import schemas, views
from storage.records import File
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

    def __contains__(self, position: object) -> bool:
        assert isinstance(position, int)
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
