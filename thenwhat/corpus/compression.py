"""Bytes out of gzip and zip, within the limits, with damage as a clear error."""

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

_GZIP_MAGIC = b"\x1f\x8b"
_UTF8_FLAG = 0x800
_BLOCK = 2**16
_DAMAGE = (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


@contextmanager
def unpacked(opener: Opener, charge: Charge) -> Iterator["io.BufferedReader[Any]"]:
    """A file's bytes, gzipped or not."""
    try:
        with opener() as file:
            stream = io.BufferedReader(cast(io.RawIOBase, file), _BLOCK)
            is_packed = stream.peek(2).startswith(_GZIP_MAGIC)
            yield io.BufferedReader(_Gunzipped(stream, charge), _BLOCK) if is_packed else stream
    except _DAMAGE:
        raise UnreadableError("its packed data is damaged or cut short") from None
    except OSError as error:
        if is_full_disk(error):
            raise
        raise UnreadableError(f"it cannot be read ({error.strerror or error})") from None


class _Gunzipped(io.RawIOBase):
    def __init__(self, packed: IO[bytes], charge: Charge) -> None:
        self._charge = charge
        self._packed = packed
        self._file = gzip.GzipFile(fileobj=packed)
        # To unpack is far quicker than to parse, so a suspicious start is tried out first.
        while self.read(2**22) and self._file.tell() > limits.UNPACKED_RATIO * packed.tell():
            pass
        self._file.seek(0)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._file.readinto(buffer)
        limits.check_unpacked(self._file.tell(), self._packed.tell())
        self._charge(self._file.tell())
        return count


def open_zip(file: IO[bytes], charge: Charge) -> zipfile.ZipFile:
    """No member yields more than the size that it declares, so those can be checked up front."""
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise UnreadableError("it is not a zip archive, or is cut short") from None
    charge(sum(member.file_size for member in archive.infolist()))
    return archive


def member_name(member: zipfile.ZipInfo) -> str:
    """Many tools write UTF-8 names without the flag, and Python then reads code page 437."""
    if not member.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):
            return member.filename.encode("cp437").decode()
    return member.filename


def open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(member)
    except NotImplementedError:
        raise UnreadableError(
            "it is packed by a method that Python lacks: unpack it first"
        ) from None
    except RuntimeError:
        raise UnreadableError("it needs a password: unpack it first") from None
    except ValueError:
        raise UnreadableError("its packed data is damaged or cut short") from None
