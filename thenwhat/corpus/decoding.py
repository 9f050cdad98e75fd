"""The one place where a user's bytes become text."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from thenwhat.errors import InputError

_GZIP_MAGIC = b"\x1f\x8b"
_BINARY_MAGICS = (b"%PDF-", b"PK\x03\x04")
# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Declared encodings lie, and in English text what is not UTF-8 is nearly always this."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("thenwhat-windows-1252", _as_windows_1252)


def read_lines(path: Path) -> Iterator[str]:
    """Stream a file's lines, whatever its encoding and line ends, gzipped or not."""
    try:
        with path.open("rb") as file:
            yield from _decode_lines(file)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise InputError("its gzip data is damaged or cut short") from None
    except OSError as error:
        raise InputError(f"it cannot be read ({error.strerror})") from None


def read_text(path: Path) -> str:
    """A whole file, for when its being unreadable should stop the command."""
    try:
        return "".join(read_lines(path))
    except InputError as error:
        raise InputError(f"{path}: {error}.") from None


def _decode_lines(binary: IO[bytes]) -> Iterator[str]:
    stream = io.BufferedReader(cast(io.RawIOBase, binary))
    if stream.peek(2).startswith(_GZIP_MAGIC):
        stream = io.BufferedReader(cast(io.RawIOBase, gzip.GzipFile(fileobj=stream)))
    encoding = _encoding(stream.peek(1024)[:1024])
    errors = "thenwhat-windows-1252" if encoding == "utf-8-sig" else "replace"
    for line in io.TextIOWrapper(stream, encoding, errors):
        # Files joined with `cat` have byte-order marks in the middle.
        yield line.lstrip("\ufeff")


def _encoding(head: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) < len(head) / 50:
        return "utf-16-le" if odd > even else "utf-16-be"
    if even or odd or head.startswith(_BINARY_MAGICS):
        raise InputError("it is not a text file")
    return "utf-8-sig"
