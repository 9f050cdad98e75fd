"""Parse JSON of any size, one record at a time."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from thenwhat.corpus import limits
from thenwhat.corpus.document import UnreadableError

_DECODER = json.JSONDecoder(strict=False)
# With the byte-order marks and padding of files that were joined or exported.
_SPACE = re.compile(r"[\s\ufeff\0\x1a]*")
_READ_CHARACTERS = 2**16
_LONGEST_TOKEN = len(r"\ud83d\ude00")


def json_records(text: IO[str]) -> Iterator[Any]:
    """Yield each top-level value, or its items if it is an array."""
    scanner = _Scanner(text)
    while scanner.peek():
        if not scanner.accept("["):
            yield scanner.value()
            continue
        while not scanner.accept("]"):
            yield scanner.value()
            if not scanner.accept(",") and scanner.peek() != "]":
                raise scanner.error("Expecting ',' or ']'")


class _Scanner:
    """Applies the standard decoder to a window of the text, which grows to hold one value."""

    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self._window = ""
        self._offset = 0
        self._lines_before = 0

    def peek(self) -> str:
        """The next character that is not white space, or "" at the end."""
        while True:
            space = _SPACE.match(self._window, self._offset)
            self._offset = space.end() if space else self._offset
            if self._offset < len(self._window) or not self._read_more():
                return self._window[self._offset : self._offset + 1]

    def accept(self, character: str) -> bool:
        if is_next := self.peek() == character:
            self._offset += 1
        return is_next

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._window, self._offset)
            except json.JSONDecodeError as error:
                is_cut_off = self._is_near_end(error.pos) or error.msg.startswith("Unterminated")
                if not (is_cut_off and self._read_more()):
                    self._offset = error.pos
                    raise self.error(error.msg.removesuffix(" at")) from None
            except (RecursionError, ValueError):
                raise self.error("Too deep a nesting, or too long a number") from None
            else:
                # A number may go on beyond the window.
                if not (isinstance(value, int | float) and self._is_near_end(end)) or (
                    not self._read_more()
                ):
                    self._offset = end
                    return value

    def error(self, cause: str) -> UnreadableError:
        return UnreadableError(f"it is not JSON, or is truncated ({cause}: line {self._line()})")

    def _is_near_end(self, offset: int) -> bool:
        return offset + _LONGEST_TOKEN >= len(self._window)

    def _line(self) -> int:
        return self._lines_before + self._window.count("\n", 0, self._offset) + 1

    def _read_more(self) -> bool:
        """Drop what was parsed, and double the rest. At the end of the text, change nothing."""
        pending = len(self._window) - self._offset
        if pending > limits.LINE_CHARACTERS:
            raise UnreadableError(
                f"its record at line {self._line()} has over {limits.LINE_CHARACTERS:,} "
                "characters: save it as an array of smaller records, or as JSON Lines",
                "too large",
            )
        size = min(max(pending, _READ_CHARACTERS), limits.LINE_CHARACTERS + 1 - pending)
        if more := self._text.read(size):
            self._lines_before = self._line() - 1
            self._window, self._offset = self._window[self._offset :] + more, 0
        return bool(more)
