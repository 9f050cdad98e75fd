"""The one place where a user's bytes become text."""

import codecs
import io
import re
from functools import cache
from pathlib import Path
from typing import IO, Any

from thenwhat.corpus.document import Unreadable
from thenwhat.corpus.unpacking import unpacked
from thenwhat.errors import InputError

# Declared encodings lie, and in English text what is not UTF-8 is nearly always this.
USUAL_ENCODING = "windows-1252"
_BINARY_MAGICS = (b"%PDF-", b"PK\x03\x04")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")
# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# In Windows-1252 this would be "didnÕt".
_MAC_APOSTROPHE = re.compile(rb"[a-z]\xd5(?:[stdm]|ll|re|ve)\b")
# Files joined with `cat` have byte-order marks within, and exports leave padding and colours.
_NOT_TEXT = re.compile(r"[\ufeff\0\x1a\x1b](?:(?<=\x1b)\[[0-9;]*m)?")


def checked_encoding(name: str) -> str:
    try:
        # Each byte has to stand for one character, as the rest of the file may be UTF-8.
        if len(bytes(range(256)).decode(name, "replace")) == 256 and "utf" not in name.lower():
            return name
    except (LookupError, ValueError):
        pass
    raise ValueError("it should be a one-byte encoding, such as mac-roman; UTF needs no setting")


def as_text(stream: "io.BufferedReader[Any]", encoding: str = USUAL_ENCODING) -> IO[str]:
    """With any line ends. `encoding` is that of whatever is not Unicode."""
    head = stream.peek(1024)
    if wide := _wide_encoding(head[:1024]):
        return io.TextIOWrapper(stream, wide, "replace")
    if encoding == USUAL_ENCODING and _MAC_APOSTROPHE.search(head):
        raise Unreadable(
            "its apostrophes are not Windows-1252: try --set ingest.encoding=mac-roman",
            "ambiguous file",
        )
    return io.TextIOWrapper(stream, "utf-8-sig", _falling_back_on(encoding))


def tidied(line: str) -> str:
    return _NOT_TEXT.sub("", line)


def read_text(path: Path) -> str:
    """A whole file, for when its being unreadable should stop the command."""
    try:
        with unpacked(lambda: path.open("rb"), lambda size: None) as stream:
            # No setting names the encoding of such a file.
            encoding = "mac-roman" if _MAC_APOSTROPHE.search(stream.peek(1024)) else USUAL_ENCODING
            return "".join(map(tidied, as_text(stream, encoding)))
    except InputError as error:
        raise InputError(f"{path}: {error}.") from None


def _wide_encoding(head: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) < len(head) / 50:
        return "utf-16-le" if odd > even else "utf-16-be"
    if len(_CONTROL.findall(head)) > 2 + len(head) / 50 or head.startswith(_BINARY_MAGICS):
        raise Unreadable("it is not a text file")
    return None


@cache
def _falling_back_on(encoding: str) -> str:
    def decode(error: UnicodeError) -> tuple[str, int]:
        assert isinstance(error, UnicodeDecodeError)
        return error.object[error.start : error.end].decode(encoding, "replace"), error.end

    codecs.register_error(name := f"thenwhat-{encoding}", decode)
    return name
