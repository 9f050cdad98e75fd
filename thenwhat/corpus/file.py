"""What a corpus reader is given: a file, or a member of an archive."""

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
from thenwhat.corpus.compression import Opener, open_member, open_zip, unpacked
from thenwhat.corpus.config import ReadingConfig
from thenwhat.corpus.document import Problem, UnreadableError
from thenwhat.corpus.encoding import as_text, tidied

_HEAD_BYTES = 2**16


class File:
    def __init__(
        self, opener: Opener, config: ReadingConfig, budget: limits.Budget, member_path: str = ""
    ) -> None:
        self._opener = opener
        self.config = config
        self.budget = budget
        self._member_path = member_path
        self.skipped: list[Problem] = []

    @classmethod
    def on_disk(cls, path: Path, config: ReadingConfig | None = None) -> Self:
        def open_file() -> IO[bytes]:
            if os.path.lexists(path) and not path.is_file():
                raise UnreadableError("it is a broken link, or not a regular file")
            limits.check_size(path.stat().st_size, limits.FILE_BYTES)
            return path.open("rb")

        size = os.path.getsize(path) if os.path.isfile(path) else 0
        return cls(open_file, config or ReadingConfig(), limits.Budget(size))

    def member(self, archive: ZipFile, member: ZipInfo) -> "File":
        """A member of this archive, which shares its decompression budget."""
        member_path = f"{self._member_path}/{member.header_offset}"
        return File(partial(open_member, archive, member), self.config, self.budget, member_path)

    @property
    def in_archive(self) -> bool:
        return bool(self._member_path)

    def charge(self, layer: str, size: int) -> None:
        """Count what one layer of this file's compression expands to against the budget."""
        self.budget.charge(f"{self._member_path}:{layer}", size)

    def _open(self, opener: Opener) -> AbstractContextManager["io.BufferedReader[Any]"]:
        return unpacked(opener, partial(self.charge, "gzip"))

    @contextmanager
    def as_zip(self) -> Iterator[ZipFile]:
        with self.seekable() as stream, open_zip(stream, partial(self.charge, "zip")) as archive:
            yield archive

    @cached_property
    def magic(self) -> bytes:
        """Its first bytes, which for a short file are all that is ever read from the disk."""
        with self._open(self._opener) as stream:
            return stream.read(_HEAD_BYTES)

    @cached_property
    def head(self) -> list[str]:
        """The first lines, of which the last may be cut short."""
        stream = io.BufferedReader(io.BytesIO(self.magic), _HEAD_BYTES)
        return tidied(as_text(stream, self.config.encoding).read()).split("\n")

    def lines(self) -> Iterator[str]:
        """One that is too long goes to `skipped`, and a blank one keeps its place."""
        is_short = len(self.magic) < _HEAD_BYTES
        with self._open((lambda: io.BytesIO(self.magic)) if is_short else self._opener) as stream:
            text, number = as_text(stream, self.config.encoding), 0
            while line := text.readline(limits.LINE_CHARACTERS + 1):
                number += 1
                if len(line) > limits.LINE_CHARACTERS and not line.endswith("\n"):
                    while line and not line.endswith("\n"):
                        line = text.readline(2**20)
                    detail = f"line {number} has over {limits.LINE_CHARACTERS:,} characters"
                    self.skipped.append(Problem("too large", detail, f"line {number}"))
                    line = "\n"
                yield tidied(line)

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """Its bytes as a real file, which for what is packed is a temporary one."""
        with self._open(self._opener) as stream:
            if stream.seekable() and not self.in_archive:
                yield stream
                return
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(stream, copy)
                copy.seek(0)
                yield copy
