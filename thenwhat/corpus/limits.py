"""Sizes beyond any real corpus. What exceeds one is refused before it costs time or memory."""

from thenwhat.corpus.document import UnreadableError

FILE_BYTES = 200 * 10**9
PICKLE_BYTES = 2 * 10**9
LINE_CHARACTERS = 50 * 10**6
NESTING_DEPTH = 100
# Prose packs to between a third and a tenth of its size.
UNPACKED_RATIO = 100
ALWAYS_UNPACKED_BYTES = 200 * 10**6


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise UnreadableError(f"it is over the limit of {limit / 1e9:g} GB: split it", "too large")


def max_unpacked(packed: int) -> int:
    return max(ALWAYS_UNPACKED_BYTES, UNPACKED_RATIO * packed)


def check_unpacked(unpacked: int, packed: int) -> None:
    if unpacked > max_unpacked(packed):
        raise UnreadableError(
            f"it unpacks to over {UNPACKED_RATIO} times its size: if that is right, unpack it",
            "too large",
        )
    check_size(unpacked, FILE_BYTES)


class Budget:
    """How far one file on disk may decompress, over all its members and layers together."""

    def __init__(self, file_size: int) -> None:
        self._file_size = file_size
        self._sizes: dict[str, int] = {}
        self._total = 0

    @property
    def limit(self) -> int:
        return max_unpacked(self._file_size)

    def charge(self, part: str, size: int) -> None:
        """Record that `part` decompresses to at least `size`. To read it again costs nothing."""
        before = self._sizes.get(part, 0)
        self._sizes[part] = max(before, size)
        self._total += self._sizes[part] - before
        self.check()

    def check(self) -> None:
        check_unpacked(self._total, self._file_size)


def is_too_deep(value: object) -> bool:
    """Whether parsed data nests so deeply that printing it could overflow the stack."""
    level = [value]
    for _ in range(NESTING_DEPTH):
        # By identity, as YAML's aliases can share a value or make a cycle.
        containers = {id(item): item for item in level if isinstance(item, dict | list | tuple)}
        if not containers:
            return False
        level = []
        for item in containers.values():
            level.extend(item.values() if isinstance(item, dict) else item)
    return True
