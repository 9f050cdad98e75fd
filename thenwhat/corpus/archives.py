"""The members of a zip or tar archive, each as a `File`. Nothing is unpacked under its name."""

import io
import shutil
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Self

from thenwhat.corpus.compression import SUFFIXES, ZIP_MAGIC, Opener, member_name
from thenwhat.corpus.document import UnreadableError
from thenwhat.corpus.file import File
from thenwhat.text import displayable

# A member comes without a file if it is not wanted.
Members = Iterator[tuple[PurePosixPath, File | None]]
IsWanted = Callable[[PurePosixPath], bool]

_TAR_MAGIC = slice(257, 262)
_CORRUPT_TAR = "it is not a tar archive, or is corrupt or truncated"
_MAX_HEADER_BYTES = 2**16
_IN_MEMORY_BYTES = 2**24


def is_zip(file: File) -> bool:
    return file.first_bytes.startswith(ZIP_MAGIC)


def is_tar(file: File) -> bool:
    return file.first_bytes[_TAR_MAGIC] == b"ustar" and b"\0" in file.first_bytes[:257]


def zip_members(file: File, is_wanted: IsWanted) -> Members:
    """In order of name."""
    with file.as_zip() as archive:
        if "[Content_Types].xml" in archive.namelist():
            raise UnreadableError("it is an Office file: save it as .docx, plain text or CSV")
        infos = sorted(archive.infolist(), key=lambda info: info.filename)
        members = [(_path(member_name(info)), info) for info in infos if not info.is_dir()]
        # These declare no size, but opening a member measures it, so a bomb is refused unparsed.
        for path, info in members:
            if path.suffix.lower() in SUFFIXES and is_wanted(path):
                with suppress(UnreadableError):
                    _ = file.zip_member(archive, info).first_bytes
                file.budget.check()
        for path, info in members:
            yield path, file.zip_member(archive, info) if is_wanted(path) else None


def tar_members(file: File, is_wanted: IsWanted) -> Members:
    """In the archive's order, as it is streamed. A file is valid until the next is asked for."""
    with file.binary() as stream:
        try:
            with tarfile.open(fileobj=stream, mode="r|", tarinfo=_CheckedHeader) as archive:
                while info := archive.next():
                    archive.members.clear()  # type: ignore[attr-defined]  # it would keep them all
                    if info.isdir():
                        continue
                    if not is_wanted(path := _path(displayable(info.name))):
                        yield path, None
                        continue
                    if info.issparse():
                        file.charge(f"sparse {info.offset}", info.size)
                    with _copy_of(archive, info) as opener:
                        yield path, file.member(opener, info.offset)
        except UnreadableError:
            raise
        except (tarfile.TarError, ValueError, IndexError, RecursionError):
            raise UnreadableError(_CORRUPT_TAR) from None
        # The checksum of its compression comes last.
        while stream.read(_IN_MEMORY_BYTES):
            pass


class _CheckedHeader(tarfile.TarInfo):
    """`tarfile` takes a corrupt header for the archive's end, and believes any size."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if isinstance(error, tarfile.EOFHeaderError):  # type: ignore[attr-defined]
                raise
            raise UnreadableError(_CORRUPT_TAR) from None

    def _proc_member(self, archive: tarfile.TarFile) -> Self:
        is_extended_header = self.type in (b"x", b"X", b"g", b"K", b"L")
        if self.size < 0 or (is_extended_header and self.size > _MAX_HEADER_BYTES):
            raise UnreadableError(_CORRUPT_TAR)
        return super()._proc_member(archive)  # type: ignore[misc]


@contextmanager
def _copy_of(archive: tarfile.TarFile, info: tarfile.TarInfo) -> Iterator[Opener]:
    """Copy a member out of the stream, as readers open a file more than once."""
    content = archive.extractfile(info) if info.isreg() else None
    if content is None:
        yield _refuse_special_file
    elif info.size <= _IN_MEMORY_BYTES:
        yield partial(io.BytesIO, content.read())
    else:
        with tempfile.NamedTemporaryFile(prefix="thenwhat-") as copy:
            shutil.copyfileobj(content, copy)
            copy.flush()
            yield lambda: open(copy.name, "rb")  # noqa: SIM115


def _refuse_special_file() -> IO[bytes]:
    raise UnreadableError("it is a link, or not a regular file")


def _path(name: str) -> PurePosixPath:
    return PurePosixPath(name.replace("\\", "/"))
