"""What a corpus reader is given: a file, or a member of an archive."""

import io
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import IO

from thenwhat.corpus import limits
from thenwhat.corpus.config import ReadingConfig
from thenwhat.corpus.decoding import as_text, tidied
from thenwhat.corpus.document import Problem
from thenwhat.corpus.unpacking import Opener, unpacked

_HEAD_BYTES = 2**16


class File:
    def __init__(self, opener: Opener, config: ReadingConfig, in_archive: bool = False) -> None:
        self._opener = opener
        self.config = config
        self.in_archive = in_archive
        self.skipped: list[Problem] = []

    @cached_property
    def magic(self) -> bytes:
        """Its first bytes, which for a short file are all that is ever read from the disk."""
        with unpacked(self._opener) as stream:
            return stream.read(_HEAD_BYTES)

    @cached_property
    def head(self) -> list[str]:
        """The first lines, of which the last may be cut short."""
        stream = io.BufferedReader(io.BytesIO(self.magic), _HEAD_BYTES)
        return tidied(as_text(stream, self.config.encoding).read()).split("\n")

    def lines(self) -> Iterator[str]:
        """One that is too long goes to `skipped`, and a blank one keeps its place."""
        is_short = len(self.magic) < _HEAD_BYTES
        with unpacked((lambda: io.BytesIO(self.magic)) if is_short else self._opener) as stream:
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
        with unpacked(self._opener) as stream:
            if stream.seekable() and not self.in_archive:
                yield stream
                return
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(stream, copy)
                copy.seek(0)
                yield copy
