"""Parquet: one document a row."""

from collections.abc import Iterator
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from thenwhat.corpus import columns, limits
from thenwhat.corpus.document import Document, Problem, Unreadable
from thenwhat.corpus.file import File
from thenwhat.errors import describe

_ROWS_AT_A_TIME = 64  # a row may be a book


def recognises(file: File) -> bool:
    return file.magic.startswith(b"PAR1\x15")


def read(file: File) -> Iterator[Document | Problem]:
    with file.seekable() as stream:
        try:
            yield from _documents(stream, file.config.text_columns)
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise Unreadable(f"it is not Parquet, or is damaged ({describe(error)})") from None


def _documents(stream: IO[bytes], wanted: tuple[str, ...]) -> Iterator[Document | Problem]:
    table = pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
    groups = map(table.metadata.row_group, range(table.num_row_groups))
    limits.check_unpacked(sum(group.total_byte_size for group in groups), stream.seek(0, 2))
    names = table.schema_arrow.names
    try:
        # Only these are read, so they are chosen again, from among themselves.
        used = [names[at] for at in columns.choose(tuple(names), wanted).used()]
    except Unreadable as error:
        raise Unreadable(f"it {error}", error.reason) from None
    chosen = columns.choose(tuple(used), wanted)
    batches = table.iter_batches(_ROWS_AT_A_TIME, columns=used, use_threads=False)
    rows = (row for batch in batches for row in batch.to_pylist())
    for number, row in enumerate(rows, start=1):
        yield chosen.document([row[name] for name in used], f"row {number}", "Parquet")
