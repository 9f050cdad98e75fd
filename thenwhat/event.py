"""An event: a verb with its arguments."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Argument:
    """A PropBank role. `start` and `end` are character offsets into the source text."""

    role: str
    text: str
    start: int
    end: int


@dataclass(frozen=True)
class Event:
    """`text` is the verb and its arguments in surface order; `start` and `end` locate the verb."""

    predicate: str
    text: str
    arguments: tuple[Argument, ...] = ()
    sentence: int = 0
    start: int = 0
    end: int = 0
