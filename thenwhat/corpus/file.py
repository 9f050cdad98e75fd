"""The input of a corpus reader: a file on disk, or a member of an archive."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any, Self
from zipfile import ZipFile, ZipInfo

from thenwhat.corpus import limits
from thenwhat.corpus.compression import Opener, open_decompressed, open_member, open_zip
from thenwhat.corpus.config import ReadingConfig
from thenwhat.corpus.document import Problem, UnreadableError
from thenwhat.corpus.encoding import open_text, strip_control_codes

_HEAD_BYTES = 2**16


class File:
    """A file's content as bytes, text or a zip, decompressed and within the size limits."""

    def __init__(
        self, opener: Opener, config: ReadingConfig, budget: limits.Budget, member_path: str = ""
    ) -> None:
        self._opener = opener
        self.config = config
        self.budget = budget
        self._member_path = member_path
        self.skipped: list[Problem] = []  # reported after the file's documents

    @classmethod
    def on_disk(cls, path: Path, config: ReadingConfig | None = None) -> Self:
        def open_file() -> IO[bytes]:
            if os.path.lexists(path) and not path.is_file():
                raise UnreadableError("it is a broken link, or not a regular file")
            limits.check_size(path.stat().st_size, limits.FILE_BYTES)
            return path.open("rb")

        size = os.path.getsize(path) if os.path.isfile(path) else 0
        return cls(open_file, config or ReadingConfig(), limits.Budget(size))

    def member(self, opener: Opener, offset: int) -> "File":
        """The member at an offset of this archive, which shares its decompression budget."""
        return File(opener, self.config, self.budget, f"{self._member_path}/{offset}")

    def zip_member(self, archive: ZipFile, member: ZipInfo) -> "File":
        return self.member(partial(open_member, archive, member), member.header_offset)

    @property
    def depth(self) -> int:
        """How many archives it lies within."""
        return self._member_path.count("/")

    def charge(self, layer: str, size: int) -> None:
        """Count what one layer of this file's compression expands to against the budget."""
        self.budget.charge(f"{self._member_path}:{layer}", size)

    def _open(self, opener: Opener) -> AbstractContextManager["io.BufferedReader[Any]"]:
        return open_decompressed(opener, partial(self.charge, "compression"))

    def binary(self) -> AbstractContextManager["io.BufferedReader[Any]"]:
        """Stream the bytes."""
        is_short = len(self.first_bytes) < _HEAD_BYTES
        return self._open(partial(io.BytesIO, self.first_bytes) if is_short else self._opener)

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """Stream the characters."""
        with self.binary() as stream:
            yield open_text(stream, self.config.encoding)

    def whole_text(self, limit: int) -> str:
        """All the text, for a format that cannot be streamed."""
        with self.text() as stream:
            text = stream.read(limit + 1)
        if len(text) > limit:
            raise UnreadableError(f"it has over {limit:,} characters: split it", "too large")
        return strip_control_codes(text)

    @contextmanager
    def as_zip(self) -> Iterator[ZipFile]:
        with self.seekable() as stream, open_zip(stream, partial(self.charge, "zip")) as archive:
            yield archive

    @cached_property
    def first_bytes(self) -> bytes:
        """The start of the file. For a short file, nothing else is read from disk."""
        with self._open(self._opener) as stream:
            return stream.read(_HEAD_BYTES)

    @cached_property
    def first_lines(self) -> list[str]:
        """The first lines, of which the last may be truncated."""
        stream = io.BufferedReader(io.BytesIO(self.first_bytes), _HEAD_BYTES)
        return strip_control_codes(open_text(stream, self.config.encoding).read()).split("\n")

    def lines(self) -> Iterator[str]:
        """Stream the lines. One that is too long is reported in `skipped`, and yielded blank."""
        with self.text() as text:
            number = 0
            while line := text.readline(limits.LINE_CHARACTERS + 1):
                number += 1
                if len(line) > limits.LINE_CHARACTERS and not line.endswith("\n"):
                    while line and not line.endswith("\n"):
                        line = text.readline(2**20)
                    detail = f"line {number} has over {limits.LINE_CHARACTERS:,} characters"
                    self.skipped.append(Problem("too large", detail, f"line {number}"))
                    line = "\n"
                yield strip_control_codes(line)

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """The bytes as a real file: a temporary copy, if they are compressed or in an archive."""
        with self._open(self._opener) as stream:
            if stream.seekable() and not self.depth:
                yield stream
                return
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(stream, copy)
                copy.seek(0)
                yield copy
