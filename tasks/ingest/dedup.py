"""Documents that a corpus holds more than once, in one file or in several."""

from collections.abc import Sequence
from typing import NamedTuple

from storage import schemas, views
from storage.records import File
from storage.store import Store

# The file with the most documents keeps its own, so a new excerpt changes none of its shards.
_RANKED = """
    CREATE TABLE ranked AS
    SELECT file, position, fingerprint,
           row_number() OVER (PARTITION BY fingerprint ORDER BY size DESC, file, position) AS place
    FROM fingerprints
    JOIN (SELECT file, count(*) AS size FROM fingerprints GROUP BY ALL) USING (file)
"""
_ORIGINS = "SELECT fingerprint, file FROM ranked WHERE place = 1 ORDER BY fingerprint"
_COPIES = "SELECT file, position FROM ranked WHERE place > 1 ORDER BY file, position"


class Copies(NamedTuple):
    by_file: dict[str, "Positions"]
    origins: list[File]


class Positions:
    """A set of numbers at a bit each, since half of a corpus may be copies."""

    def __init__(self) -> None:
        self.bits = bytearray()

    def add(self, position: int) -> None:
        self.bits += bytes(max(0, position // 8 + 1 - len(self.bits)))
        self.bits[position // 8] |= 1 << position % 8

    def __contains__(self, position: object) -> bool:
        assert isinstance(position, int)
        return position // 8 < len(self.bits) and bool(self.bits[position // 8] >> position % 8 & 1)


def find_copies(store: Store, fingerprints: Sequence[File]) -> Copies:
    by_file: dict[str, Positions] = {}
    with views.connect(store) as connection:
        views.add_view(connection, "fingerprints", fingerprints, schemas.FINGERPRINTS)
        connection.execute(_RANKED)
        for file, position in iter(connection.execute(_COPIES).fetchone, None):
            by_file.setdefault(file, Positions()).add(position)
        kept = iter(connection.execute(_ORIGINS).fetchone, None)
        rows = ({"source_id": source_id, "file": file} for source_id, file in kept)
        return Copies(by_file, store.write_rows(rows, schemas.ORIGINS))
