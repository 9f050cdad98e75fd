"""Sizes beyond any real corpus. What exceeds one is refused before it costs time or memory."""

from thenwhat.corpus.document import Unreadable

FILE_BYTES = 200 * 10**9
PICKLE_BYTES = 2 * 10**9
LINE_CHARACTERS = 50 * 10**6
# Prose packs to between a third and a tenth of its size.
UNPACKED_RATIO = 100
ALWAYS_UNPACKED_BYTES = 200 * 10**6


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise Unreadable(f"it is over the limit of {limit / 1e9:g} GB: split it", "too large")


def check_unpacked(unpacked: int, packed: int) -> None:
    if unpacked > max(ALWAYS_UNPACKED_BYTES, UNPACKED_RATIO * packed):
        raise Unreadable(
            f"it unpacks to over {UNPACKED_RATIO} times its size: if that is right, unpack it",
            "too large",
        )
    check_size(unpacked, FILE_BYTES)
