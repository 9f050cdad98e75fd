"""Parquet: each row is a document."""

from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from thenwhat.corpus.document import Document, Problem, UnreadableError
from thenwhat.corpus.file import File
from thenwhat.corpus.readers.columns import Columns, choose_columns
from thenwhat.errors import describe

BATCH_ROWS = 64  # a row may be a book
OFFSET_BYTES = 4  # what even an empty or null value takes
_STRING_TYPES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
_VIEW_TYPES = (pa.string_view(), pa.binary_view())
_LISTS = (pa.list_(pa.null()), pa.large_list(pa.null()), pa.list_(pa.null(), 1))
_LIST_TYPE_IDS = {kind.id for kind in (*_LISTS, pa.map_(pa.string(), pa.null()))}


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
    names, columns = used_columns(table.schema_arrow.names, file)
    for number, row in enumerate(_rows(stream, table, names, file), start=1):
        yield columns.document([row[name] for name in names], f"row {number}", "Parquet")


def used_columns(names: list[str], file: File) -> tuple[list[str], Columns]:
    """The only columns that need to be read, and the positions of the text among them."""
    requested = file.config.text_columns
    try:
        used = [names[index] for index in choose_columns(tuple(names), requested).used()]
    except UnreadableError as error:
        raise UnreadableError(f"it {error}", error.reason) from None
    return used, choose_columns(tuple(used), requested)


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
        batch_size = max(1, min(BATCH_ROWS, rows_in_budget))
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
        yield OFFSET_BYTES * sum(chunk.num_values for chunk in leaves)
        is_nested = any(chunk.path_in_schema != name for chunk in leaves)
        if is_nested and all(chunk.has_dictionary_page for chunk in leaves):
            # One row of lists may be too large already, so its strings stay in their dictionary.
            paths = [chunk.path_in_schema for chunk in leaves]
            encoded = pq.ParquetFile(stream, metadata=table.metadata, read_dictionary=paths)
            column = encoded.read_row_group(index, [name], use_threads=False).column(0)
            yield from map(decoded_size, column.chunks)
        else:
            for batch in table.iter_batches(batch_size, [index], [name], use_threads=False):
                yield decoded_size(batch.column(0))


def decoded_size(array: pa.Array) -> int:
    """An array's size once each value that it shares between rows is copied out."""
    kind = array.type
    if pa.types.is_struct(kind):
        return sum(map(decoded_size, array.flatten()))
    if kind.id in _LIST_TYPE_IDS:
        return max(OFFSET_BYTES * len(array.values), decoded_size(array.values))
    if pa.types.is_dictionary(kind) and not pa.types.is_nested(kind.value_type):
        return pc.sum(_lengths(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_nested(kind) or pa.types.is_dictionary(kind):
        raise UnreadableError(f"it has a column of type {kind}: save it as strings")
    if kind in _VIEW_TYPES:
        return pc.sum(_lengths(array)).as_py() or 0
    return int(array.nbytes)


def _lengths(array: pa.Array) -> pa.Array:
    if array.type in _VIEW_TYPES:
        # Each view is four 32-bit numbers, of which the first is its length.
        views = np.frombuffer(array.buffers()[1], np.uint32, 4 * (array.offset + len(array)))
        return pa.array(views[4 * array.offset :: 4])
    if array.type in _STRING_TYPES:
        return pc.binary_length(array)
    return pa.repeat(array.nbytes // max(1, len(array)), len(array))
