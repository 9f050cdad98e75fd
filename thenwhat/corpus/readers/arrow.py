"""Arrow, in which Hugging Face's `save_to_disk` writes a data set: each row is a document."""

import os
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
# Field numbers in Arrow's Message.fbs and File.fbs.
_FOOTER_DICTIONARIES, _FOOTER_BATCHES = 2, 3
_MESSAGE_HEADER, _DICTIONARY_DATA, _BATCH_BUFFERS, _BATCH_COMPRESSION = 2, 1, 2, 3
# A corrupt length fails as an allocation.
_ERRORS = (
    pa.ArrowException,
    OSError,
    ValueError,
    OverflowError,
    MemoryError,
    EOFError,
    struct.error,
)


def recognises(file: File) -> bool:
    return file.first_bytes.startswith((_FILE_MAGIC, _MESSAGE_MAGIC))


def read(file: File) -> Iterator[Document | Problem]:
    with file.seekable() as stream:
        try:
            yield from _documents(stream, file)
        except UnreadableError:
            raise
        except _ERRORS as error:
            raise UnreadableError(f"it is not Arrow, or is corrupt ({describe(error)})") from None


def _documents(stream: IO[bytes], file: File) -> Iterator[Document | Problem]:
    options = pa.ipc.IpcReadOptions(use_threads=False)
    if file.first_bytes.startswith(_FILE_MAGIC):
        _charge_messages(_file_messages(stream), file)
        reader = pa.ipc.open_file(stream, options=options)
        batches = (reader.get_batch(index) for index in range(reader.num_record_batches))
    else:
        _charge_messages(_stream_messages(stream), file)
        stream.seek(0)
        reader = batches = pa.ipc.open_stream(stream, options=options)
    names, columns = used_columns(reader.schema.names, file)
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


def _stream_messages(stream: IO[bytes]) -> Iterator[pa.ipc.Message]:
    # Reading stops at the same fault, after the rows that come before it.
    with suppress(*_ERRORS):
        yield from pa.ipc.MessageReader.open_stream(stream)


def _file_messages(stream: IO[bytes]) -> Iterator[pa.ipc.Message]:
    """The messages that the footer lists. The file ends with its length and the magic number."""
    end = stream.seek(-10, os.SEEK_END)
    [length] = struct.unpack("<I", stream.read(4))
    stream.seek(end - length)
    footer = stream.read(length)
    for field in (_FOOTER_DICTIONARIES, _FOOTER_BATCHES):
        for offset, _, _ in _structs(footer, _follow(footer, _root(footer), field), "<qqq"):
            stream.seek(offset)
            yield pa.ipc.read_message(stream)


def _charge_messages(messages: Iterator[pa.ipc.Message], file: File) -> None:
    """Charge what they will decompress to, which pyarrow neither tells nor limits."""
    size = 0
    for message in messages:
        if message.type in ("record batch", "dictionary"):
            size += max(message.body.size, _decompressed_size(message))
            file.charge("arrow", size)


def _decompressed_size(message: pa.ipc.Message) -> int:
    """Add up the lengths that precede a message's buffers, if those are compressed."""
    metadata = message.metadata.to_pybytes()
    batch = _follow(metadata, _root(metadata), _MESSAGE_HEADER)
    if batch and message.type == "dictionary":
        batch = _follow(metadata, batch, _DICTIONARY_DATA)
    if not (batch and _follow(metadata, batch, _BATCH_COMPRESSION)):
        return 0
    spans = _structs(metadata, _follow(metadata, batch, _BATCH_BUFFERS), "<qq")
    sizes = [struct.unpack_from("<q", message.body, start)[0] for start, length in spans if length]
    return sum(size for size in sizes if size > 0)


def _root(flatbuffer: bytes) -> int:
    return int(struct.unpack_from("<I", flatbuffer)[0])


def _structs(flatbuffer: bytes, vector: int, layout: str) -> Iterator[tuple[int, ...]]:
    count = struct.unpack_from("<I", flatbuffer, vector)[0] if vector else 0
    return struct.iter_unpack(layout, flatbuffer[vector + 4 :][: count * struct.calcsize(layout)])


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
