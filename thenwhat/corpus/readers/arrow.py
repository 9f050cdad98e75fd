"""Arrow, in which Hugging Face's `save_to_disk` writes a data set: each row is a document."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import pyarrow as pa

from thenwhat.corpus.document import Document, Problem, UnreadableError
from thenwhat.corpus.file import File
from thenwhat.corpus.readers.parquet import BATCH_ROWS, OFFSET_BYTES, decoded_size, used_columns
from thenwhat.errors import describe

_FILE_MAGIC = b"ARROW1\0\0"
_MESSAGE_MAGIC = b"\xff\xff\xff\xff"
# Field numbers in Arrow's Message.fbs.
_MESSAGE_HEADER, _DICTIONARY_DATA, _BATCH_BUFFERS, _BATCH_COMPRESSION = 2, 1, 2, 3
# A corrupt length fails as an allocation.
_ERRORS = (pa.ArrowException, OSError, ValueError, OverflowError, MemoryError)


def recognises(file: File) -> bool:
    return file.first_bytes.startswith((_FILE_MAGIC, _MESSAGE_MAGIC))


def read(file: File) -> Iterator[Document | Problem]:
    with file.seekable() as stream:
        try:
            yield from _documents(stream, file)
        except UnreadableError:
            raise
        except (*_ERRORS, struct.error) as error:
            raise UnreadableError(f"it is not Arrow, or is corrupt ({describe(error)})") from None


def _documents(stream: IO[bytes], file: File) -> Iterator[Document | Problem]:
    # Arrow's file format is its stream format, between a padded magic number and a footer.
    head = file.first_bytes
    is_file_format = head.startswith(_FILE_MAGIC)
    start = len(head) - len(head.removeprefix(_FILE_MAGIC).lstrip(b"\0")) if is_file_format else 0
    stream.seek(start)
    _charge_compressed_buffers(stream, file)
    stream.seek(start)
    batches = pa.ipc.open_stream(stream, options=pa.ipc.IpcReadOptions(use_threads=False))
    names, columns = used_columns(batches.schema.names, file)
    number = decoded = 0
    for whole_batch in batches:
        batch = whole_batch.select(names)
        file.charge("arrow", decoded + OFFSET_BYTES * batch.num_rows)
        batch.validate(full=True)
        decoded += OFFSET_BYTES * batch.num_rows + sum(map(decoded_size, batch.columns))
        file.charge("arrow", decoded)
        for offset in range(0, batch.num_rows, BATCH_ROWS):
            for row in batch.slice(offset, BATCH_ROWS).to_pylist():
                number += 1
                yield columns.document([row[name] for name in names], f"row {number}", "Arrow")


def _charge_compressed_buffers(stream: IO[bytes], file: File) -> None:
    """Charge what they will decompress to, which pyarrow neither tells nor limits."""
    size = 0
    # Reading stops at the same fault, after the rows that come before it.
    with suppress(*_ERRORS):
        for message in pa.ipc.MessageReader.open_stream(stream):
            if message.type in ("record batch", "dictionary"):
                size += _decompressed_size(message)
    file.charge("arrow", size)


def _decompressed_size(message: pa.ipc.Message) -> int:
    """Add up the lengths that precede a message's buffers, if those are compressed."""
    metadata = message.metadata.to_pybytes()
    batch = _follow(metadata, struct.unpack_from("<I", metadata)[0], _MESSAGE_HEADER)
    if batch and message.type == "dictionary":
        batch = _follow(metadata, batch, _DICTIONARY_DATA)
    if not (batch and _follow(metadata, batch, _BATCH_COMPRESSION)):
        return 0
    buffers = _follow(metadata, batch, _BATCH_BUFFERS)
    [count] = struct.unpack_from("<I", metadata, buffers)
    spans = struct.iter_unpack("<qq", metadata[buffers + 4 :][: 16 * count])
    sizes = [struct.unpack_from("<q", message.body, start)[0] for start, length in spans if length]
    return sum(size for size in sizes if size > 0)


def _follow(flatbuffer: bytes, table: int, field: int) -> int:
    """The offset that a field of a FlatBuffers table points to, or 0 if it is not set."""
    vtable = table - struct.unpack_from("<i", flatbuffer, table)[0]
    slot = 4 + 2 * field
    if slot >= struct.unpack_from("<H", flatbuffer, vtable)[0]:
        return 0
    [offset] = struct.unpack_from("<H", flatbuffer, vtable + slot)
    if not offset:
        return 0
    return int(table + offset + struct.unpack_from("<I", flatbuffer, table + offset)[0])
