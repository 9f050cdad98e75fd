"""Write the files that a user asks for: atomically, and never over a file of another kind."""

import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from storage.layout import HEAD_BYTES
from thenwhat.errors import InputError

# The signature for a file that the caller has already read and validated.
ALREADY_CHECKED = re.compile("")


class OutputFile(NamedTuple):
    content: str | bytes
    signature: re.Pattern[str]  # how a file of this kind begins


def write_files(files: Mapping[Path, OutputFile]) -> None:
    """Write several files. None is replaced until all are checked and fully written."""
    for path, file in files.items():
        check_replaceable(path, file.signature)
    targets: dict[Path, Path] = {}  # by temporary file
    try:
        for path, (content, _) in files.items():
            with writing_to(path):
                target = path.resolve()
                target.parent.mkdir(parents=True, exist_ok=True)
                temporary = target.with_name(f".{uuid.uuid4().hex}.partial")
                targets[temporary] = target
                temporary.write_bytes(content.encode() if isinstance(content, str) else content)
        for temporary, target in targets.items():
            temporary.replace(target)
    finally:
        for temporary in targets:
            temporary.unlink(missing_ok=True)


def check_replaceable(path: Path, signature: re.Pattern[str]) -> None:
    """Raise unless the path is free, or holds an empty file or one with this signature."""
    if path.is_dir():
        raise InputError(f"{path} is a folder, so no file can be written in its place.")
    with writing_to(path):
        if not path.exists():
            return
        if path.is_file():
            with path.open("rb") as file:
                head = file.read(HEAD_BYTES).decode("utf-8-sig", "replace")
            if not head or signature.match(head.lstrip()):
                return
    raise InputError(
        f"{path} is already there, and is not what this command writes, so it would write over "
        "your file: move it, or give another name."
    )


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turn the errors of an unwritable path into one that names it."""
    try:
        yield
    except (FileExistsError, FileNotFoundError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{path} cannot be written ({error.strerror}).") from None
