"""Open compressed files and zips within the size limits, and report corrupt data clearly."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, NamedTuple, cast

from thenwhat.corpus import limits
from thenwhat.corpus.document import UnreadableError
from thenwhat.errors import is_full_disk

Opener = Callable[[], IO[bytes]]
Charge = Callable[[int], None]  # takes a decompressed size, and raises if that is too much

ZIP_MAGIC = b"PK\x03\x04"
SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zstd")
_CORRUPT = "its compressed data is corrupt or truncated"
_UTF8_FLAG = 0x800
_ZSTD_WINDOW_LOG = 31  # as `zstd --long=31` writes; only the part that is filled takes memory
_BUFFER_BYTES = 2**16
_CORRUPTION_ERRORS = (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


class _Codec(NamedTuple):
    magic: bytes  # a pattern
    open: Callable[[IO[bytes]], tuple[io.BufferedIOBase, type[Exception]]]  # with its error


def _open_zstd(compressed: IO[bytes]) -> tuple[io.BufferedIOBase, type[Exception]]:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    options: dict[int, int] = {zstd.DecompressionParameter.window_log_max: _ZSTD_WINDOW_LOG}
    return zstd.ZstdFile(compressed, options=options), zstd.ZstdError


_CODECS = (
    _Codec(rb"\x1f\x8b", lambda stream: (gzip.GzipFile(fileobj=stream), zlib.error)),
    _Codec(rb"BZh[1-9](?:1AY&SY|\x17rE8P)", lambda stream: (bz2.BZ2File(stream), OSError)),
    _Codec(rb"\xfd7zXZ\0", lambda stream: (lzma.LZMAFile(stream), lzma.LZMAError)),  # noqa: SIM115
    # pzstd begins with a skippable frame.
    _Codec(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", _open_zstd),
)


@contextmanager
def open_decompressed(opener: Opener, charge: Charge) -> Iterator["io.BufferedReader[Any]"]:
    """Open a file for reading bytes, decompressing it if its content is compressed."""
    try:
        with opener() as file:
            stream = io.BufferedReader(cast(io.RawIOBase, file), _BUFFER_BYTES)
            head = stream.peek()
            if codec := next((codec for codec in _CODECS if re.match(codec.magic, head)), None):
                yield io.BufferedReader(_LimitedStream(stream, codec, charge), _BUFFER_BYTES)
            else:
                yield stream
    except _CORRUPTION_ERRORS:
        raise UnreadableError(_CORRUPT) from None
    except OSError as error:
        if is_full_disk(error):
            raise
        raise UnreadableError(f"it cannot be read ({error.strerror or error})") from None


class _LimitedStream(io.RawIOBase):
    """A decompressed stream that raises once it has expanded too far."""

    def __init__(self, compressed: IO[bytes], codec: _Codec, charge: Charge) -> None:
        self._charge = charge
        self._compressed = compressed
        self._file, self._corruption_error = codec.open(compressed)
        # Decompressing is far faster than parsing, so a suspicious ratio is followed up first.
        while self.read(2**22) and self._file.tell() > limits.COMPRESSION_RATIO * compressed.tell():
            pass
        self._file.seek(0)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count = self._file.readinto(buffer)
        except (EOFError, self._corruption_error):
            raise UnreadableError(_CORRUPT) from None
        except MemoryError:
            raise UnreadableError("it needs too much memory to unpack", "too large") from None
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
