"""Parquet: each row is a document."""

from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from thenwhat.corpus.document import Document, Problem, UnreadableError
from thenwhat.corpus.file import File
from thenwhat.corpus.readers.columns import choose_columns
from thenwhat.errors import describe

_BATCH_ROWS = 64  # a row may be a book
_OFFSET_BYTES = 4  # what even an empty or null value takes
_STRING_TYPES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def recognises(file: File) -> bool:
    return file.first_bytes.startswith(b"PAR1\x15")


def read(file: File) -> Iterator[Document | Problem]:
    with file.seekable() as stream:
        try:
            yield from _documents(stream, file)
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise UnreadableError(f"it is not Parquet, or is corrupt ({describe(error)})") from None


def _documents(stream: IO[bytes], file: File) -> Iterator[Document | Problem]:
    table = pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
    groups = [table.metadata.row_group(index) for index in range(table.num_row_groups)]
    file.charge("parquet", sum(group.total_byte_size for group in groups))
    names, requested = table.schema_arrow.names, file.config.text_columns
    try:
        # Only these are read, so they are chosen again, from among themselves.
        used = [names[index] for index in choose_columns(tuple(names), requested).used()]
    except UnreadableError as error:
        raise UnreadableError(f"it {error}", error.reason) from None
    columns = choose_columns(tuple(used), requested)
    for number, row in enumerate(_rows(stream, table, used, file), start=1):
        yield columns.document([row[name] for name in used], f"row {number}", "Parquet")


def _rows(
    stream: IO[bytes], table: pq.ParquetFile, names: list[str], file: File
) -> Iterator[dict[str, Any]]:
    """Read each row group after measuring it.

    The footer gives only encoded sizes, and dictionary, run-length and delta encoding can each
    repeat a long value almost for free.
    """
    decoded = 0
    for index in range(table.num_row_groups):
        group = table.metadata.row_group(index)
        # No single value is longer than its row group.
        rows_in_budget = file.budget.limit // max(1, group.total_byte_size)
        batch_size = max(1, min(_BATCH_ROWS, rows_in_budget))
        for size in _decoded_sizes(stream, table, index, names, batch_size):
            decoded += size
            file.charge("parquet", decoded)
        for batch in table.iter_batches(batch_size, [index], names, use_threads=False):
            yield from batch.to_pylist()


def _decoded_sizes(
    stream: IO[bytes], table: pq.ParquetFile, index: int, names: list[str], batch_size: int
) -> Iterator[int]:
    """The size of some columns of a row group in pieces, each cheap to find given those before."""
    group = table.metadata.row_group(index)
    chunks = [group.column(column) for column in range(group.num_columns)]
    for name in names:
        leaves = [chunk for chunk in chunks if f"{chunk.path_in_schema}.".startswith(f"{name}.")]
        yield _OFFSET_BYTES * sum(chunk.num_values for chunk in leaves)
        is_nested = any(chunk.path_in_schema != name for chunk in leaves)
        if is_nested and all(chunk.has_dictionary_page for chunk in leaves):
            # One row of lists may be too large already, so its strings stay in their dictionary.
            paths = [chunk.path_in_schema for chunk in leaves]
            encoded = pq.ParquetFile(stream, metadata=table.metadata, read_dictionary=paths)
            column = encoded.read_row_group(index, [name], use_threads=False).column(0)
            yield from map(_decoded_size, column.chunks)
        else:
            for batch in table.iter_batches(batch_size, [index], [name], use_threads=False):
                yield _decoded_size(batch.column(0))


def _decoded_size(array: pa.Array) -> int:
    if pa.types.is_struct(array.type):
        return sum(map(_decoded_size, array.flatten()))
    if pa.types.is_nested(array.type):
        return _decoded_size(array.values)
    if pa.types.is_dictionary(array.type) and array.type.value_type in _STRING_TYPES:
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    return int(array.nbytes)
