"""The errors that thenwhat raises on purpose. Each message is one sentence for the user."""

import errno
from typing import Any

from thenwhat.urls import redact


class ThenwhatError(Exception):
    """The root of every deliberate error."""

    def __str__(self) -> str:
        return redact(super().__str__())


class InputError(ThenwhatError, ValueError):
    """The user's files, options or arguments are at fault, so trying again cannot help."""


class TransientError(ThenwhatError):
    """Something outside the run went wrong, and may be right again soon."""


class Paused(ThenwhatError):
    """A stage reached its time limit. It has not failed, and the same command resumes it."""


def is_out_of_memory(error: BaseException) -> bool:
    """Whether Python, torch or Ray ran out of memory. Each says so in its own words."""
    signs = ("low on memory", "MemoryError", "can't allocate memory", "out of memory")
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in signs)


def is_full_disk(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def describe(error: BaseException) -> str:
    """Describe any error in one line, without credentials."""
    if not isinstance(error, Exception):
        return "The run was interrupted."
    if isinstance(error, ThenwhatError):
        return " ".join(str(error).split())
    if is_full_disk(error):
        return "The disk is full: free some space, perhaps with `thenwhat gc --min-age 0`."
    first_line = next(iter(str(error).strip().splitlines()), "")
    return f"{type(error).__name__}: {redact(first_line)}"


def check_format(record: dict[str, Any], newest: int, where: object) -> dict[str, Any]:
    """Return a stored record, unless its format version is missing or newer than `newest`."""
    version = record.get("format")
    if not isinstance(version, int):
        raise InputError(f"{where} was not written by thenwhat: it has no format version.")
    if version > newest:
        raise InputError(
            f"{where} has format {version}, and this release reads up to {newest}: "
            "upgrade thenwhat."
        )
    return record
