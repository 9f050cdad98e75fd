"""Write the files that a user asks for: whole, and never over a file of another kind."""

import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from storage.layout import HEAD_BYTES
from thenwhat.errors import InputError


class OutputFile(NamedTuple):
    text: str
    signature: re.Pattern[str]  # how a file of its kind begins


def check_replaceable(path: Path, signature: re.Pattern[str]) -> None:
    """An empty file holds nothing to lose."""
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


def write_files(files: Mapping[Path, OutputFile]) -> None:
    """None is replaced until all are checked and written in full beside their places."""
    for path, file in files.items():
        check_replaceable(path, file.signature)
    drafts: dict[Path, Path] = {}
    try:
        for path, file in files.items():
            with writing_to(path):
                target = path.resolve()
                target.parent.mkdir(parents=True, exist_ok=True)
                draft = target.with_name(f".{uuid.uuid4().hex}.partial")
                drafts[draft] = target
                draft.write_bytes(file.text.encode())
        for draft, target in drafts.items():
            draft.replace(target)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileExistsError, FileNotFoundError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{path} cannot be written ({error.strerror}).") from None
