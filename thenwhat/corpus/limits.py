"""Limits beyond any real corpus, so that an oversized file costs neither time nor memory."""

from thenwhat.corpus.document import UnreadableError

FILE_BYTES = 200 * 10**9
PICKLE_BYTES = 2 * 10**9
LINE_CHARACTERS = 50 * 10**6
MARKUP_CHARACTERS = 50 * 10**6  # of a web page, or of a Word document's XML
MARKDOWN_CHARACTERS = 5 * 10**6  # its parser takes far more time and memory
MARKUP_TAGS = 2 * 10**6
MARKDOWN_MARKS = 300_000
NESTING_DEPTH = 100
ARCHIVE_DEPTH = 3
# Prose compresses to between a third and a tenth of its size.
COMPRESSION_RATIO = 100
MIN_BUDGET_BYTES = 200 * 10**6  # any file may decompress to this, whatever the ratio


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise UnreadableError(f"it is over the limit of {limit / 1e9:g} GB: split it", "too large")


def check_markup(count: int, limit: int) -> None:
    """A parsed tag or mark takes hundreds of times the memory of its text."""
    if count > limit:
        raise UnreadableError(f"it has over {limit:,} pieces of markup: split it", "too large")


def max_decompressed(compressed: int) -> int:
    return max(MIN_BUDGET_BYTES, COMPRESSION_RATIO * compressed)


def check_decompressed(decompressed: int, compressed: int) -> None:
    if decompressed > max_decompressed(compressed):
        raise UnreadableError(
            f"it unpacks to over {COMPRESSION_RATIO} times its size: if that is right, unpack it",
            "too large",
        )
    check_size(decompressed, FILE_BYTES)


class Budget:
    """How far one file on disk may decompress, over all its members and layers together."""

    def __init__(self, file_size: int) -> None:
        self._file_size = file_size
        self._sizes: dict[str, int] = {}
        self._total = 0

    @property
    def limit(self) -> int:
        return max_decompressed(self._file_size)

    def charge(self, part: str, size: int) -> None:
        """Record that `part` decompresses to at least `size`. To read it again costs nothing."""
        before = self._sizes.get(part, 0)
        self._sizes[part] = max(before, size)
        self._total += self._sizes[part] - before
        self.check()

    def check(self) -> None:
        check_decompressed(self._total, self._file_size)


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
