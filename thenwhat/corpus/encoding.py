"""Decode a user's file as text, as a stream."""

import codecs
import io
import math
import re
from functools import cache
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from thenwhat.corpus.compression import ZIP_MAGIC, open_decompressed
from thenwhat.corpus.document import UnreadableError
from thenwhat.errors import InputError

# English text that is not Unicode is nearly always this, whatever it declares.
DEFAULT_ENCODING = "windows-1252"
_WIDE_UTFS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]
_SAMPLE_BYTES = 1024
# Ends a sample on a whole character: the detector rejects half of a surrogate pair.
_WHOLE_UNITS = re.compile(rb"(?:....)*..(?:\0.|.\0)", re.DOTALL)
_ASCII_TEXT = re.compile(r"[ -~\t\r\n]")
_BINARY_MAGICS = (b"%PDF-", ZIP_MAGIC)
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x19]")
# In Windows-1252 this would be "didnÕt". The detector cannot be offered Mac Roman instead, as it
# then misreads Windows-1252's "€5 à la carte".
_MAC_APOSTROPHE = re.compile(rb"[a-z]\xd5(?:[stdm]|ll|re|ve)\b")
# Files joined with `cat` have byte-order marks within, and exports leave padding and colours.
_CONTROL_CODES = re.compile(r"[\ufeff\0\x1a\x1b](?:(?<=\x1b)\[[0-9;]*m)?")


def validate_encoding(name: str) -> str:
    """Check `ingest.encoding`, which must name a one-byte encoding."""
    try:
        # Each byte has to stand for one character, as the rest of the file may be UTF-8.
        if len(bytes(range(256)).decode(name, "replace")) == 256 and "utf" not in name.lower():
            return name
    except (LookupError, ValueError):
        pass
    raise ValueError("it should be a one-byte encoding, such as mac-roman; UTF needs no setting")


def open_text(stream: "io.BufferedReader[Any]", encoding: str = DEFAULT_ENCODING) -> IO[str]:
    """Decode a stream with any line ends. `encoding` is for whatever is not Unicode."""
    head = stream.peek(_SAMPLE_BYTES)
    sample = head[:_SAMPLE_BYTES]
    if detected := _detect_utf_16_or_32(sample):
        return io.TextIOWrapper(stream, detected, "replace")
    if len(_CONTROL_BYTE.findall(sample)) > 2 + len(sample) / 50 or sample.startswith(
        _BINARY_MAGICS
    ):
        raise UnreadableError("it is not a text file")
    if encoding == DEFAULT_ENCODING and _MAC_APOSTROPHE.search(head):
        raise UnreadableError(
            "its apostrophes are not Windows-1252: try --set ingest.encoding=mac-roman",
            "ambiguous file",
        )
    # No sample can tell UTF-8 from `encoding`: the first "£" may come gigabytes later, and a
    # joined file has both. So each byte that is not UTF-8 is decoded as it is met.
    return io.TextIOWrapper(stream, "utf-8-sig", _error_handler(encoding))


def strip_control_codes(line: str) -> str:
    """Remove stray byte-order marks, padding and terminal colours."""
    return _CONTROL_CODES.sub("", line)


def read_text(path: Path) -> str:
    """Read a whole file of the user's, such as a config. If it is unreadable, the command stops."""
    try:
        with open_decompressed(lambda: path.open("rb"), charge=lambda size: None) as stream:
            # No setting names the encoding of such a file.
            is_mac = _MAC_APOSTROPHE.search(stream.peek(_SAMPLE_BYTES))
            return "".join(
                map(
                    strip_control_codes,
                    open_text(stream, "mac-roman" if is_mac else DEFAULT_ENCODING),
                )
            )
    except InputError as error:
        raise InputError(f"{path}: {error}.") from None


def _detect_utf_16_or_32(sample: bytes) -> str | None:
    whole = _WHOLE_UNITS.match(sample)
    matches = charset_normalizer.from_bytes(
        whole[0] if whole else sample, cp_isolation=_WIDE_UTFS, threshold=math.inf
    )
    for match in matches:
        # Almost any bytes decode as UTF-16, but then not as English.
        if match.bom or len(_ASCII_TEXT.findall(str(match))) > len(str(match)) / 2:
            return match.encoding
    return None


@cache
def _error_handler(encoding: str) -> str:
    """Register a codec error handler that decodes invalid bytes as `encoding`; return its name."""

    def decode(error: UnicodeError) -> tuple[str, int]:
        assert isinstance(error, UnicodeDecodeError)
        return error.object[error.start : error.end].decode(encoding, "replace"), error.end

    codecs.register_error(name := f"thenwhat-{encoding}", decode)
    return name
