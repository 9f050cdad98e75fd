"""Open gzip and zip data within the size limits, and report corrupt data clearly."""

import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, cast

from thenwhat.corpus import limits
from thenwhat.corpus.document import UnreadableError
from thenwhat.errors import is_full_disk

Opener = Callable[[], IO[bytes]]
Charge = Callable[[int], None]  # takes a decompressed size, and raises if that is too much

ZIP_MAGIC = b"PK\x03\x04"
_CORRUPT = "its compressed data is corrupt or truncated"
_GZIP_MAGIC = b"\x1f\x8b"
_UTF8_FLAG = 0x800
_BUFFER_BYTES = 2**16
_CORRUPTION_ERRORS = (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


@contextmanager
def open_decompressed(opener: Opener, charge: Charge) -> Iterator["io.BufferedReader[Any]"]:
    """Open a file for reading bytes, decompressing it if it is gzipped."""
    try:
        with opener() as file:
            stream = io.BufferedReader(cast(io.RawIOBase, file), _BUFFER_BYTES)
            is_gzipped = stream.peek(2).startswith(_GZIP_MAGIC)
            yield (
                io.BufferedReader(_LimitedGzip(stream, charge), _BUFFER_BYTES)
                if is_gzipped
                else stream
            )
    except _CORRUPTION_ERRORS:
        raise UnreadableError(_CORRUPT) from None
    except OSError as error:
        if is_full_disk(error):
            raise
        raise UnreadableError(f"it cannot be read ({error.strerror or error})") from None


class _LimitedGzip(io.RawIOBase):
    """A gzip stream that raises once it has expanded too far."""

    def __init__(self, compressed: IO[bytes], charge: Charge) -> None:
        self._charge = charge
        self._compressed = compressed
        self._file = gzip.GzipFile(fileobj=compressed)
        # Decompressing is far faster than parsing, so a suspicious ratio is followed up first.
        while self.read(2**22) and self._file.tell() > limits.COMPRESSION_RATIO * compressed.tell():
            pass
        self._file.seek(0)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._file.readinto(buffer)
        limits.check_decompressed(self._file.tell(), self._compressed.tell())
        self._charge(self._file.tell())
        return count


def open_zip(file: IO[bytes], charge: Charge) -> zipfile.ZipFile:
    """Open a zip, and charge its members' declared sizes, which none can exceed."""
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise UnreadableError("it is not a zip archive, or is truncated") from None
    charge(sum(member.file_size for member in archive.infolist()))
    return archive


def member_name(member: zipfile.ZipInfo) -> str:
    """A member's name. Many tools write UTF-8 unflagged, which Python reads as code page 437."""
    if not member.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):
            return member.filename.encode("cp437").decode()
    return member.filename


def open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(member)
    except NotImplementedError:
        raise UnreadableError("its compression method is not supported: unpack it first") from None
    except RuntimeError:
        raise UnreadableError("it needs a password: unpack it first") from None
    except ValueError:
        raise UnreadableError(_CORRUPT) from None
