"""What the files of a benchmark provide."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from thenwhat.event import Event
from thenwhat.scene import Scene
from thenwhat.srl.frames import Labeller


class BeforeOrAfter(NamedTuple):
    """Events of which only one pair has a known order."""

    context: list[Event]  # in the order of their text
    asked: int  # the one of those that the question is about
    answer: Event
    is_after: bool  # whether the answer happens after it


class Story(NamedTuple):
    id: str
    text: str  # kept out of every training set, whether or not the story has an example
    chains: list[list[Event]]  # each in its true order
    questions: Sequence[BeforeOrAfter] = ()
    # For each chain, if the file gives it: the input to show, as positions in the chain.
    shown: Sequence[list[int]] = ()
    scenes: Sequence[Scene] = ()  # chains that come with a context


class Source(NamedTuple):
    files: Callable[[Path], list[Path]]
    read: Callable[[Path, Labeller, Counter[str]], list[Story]]  # counts what it leaves out


class Splits(NamedTuple):
    """Of a set that has a part to train on."""

    train: Source
    test: Source
