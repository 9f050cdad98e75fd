"""What an ordering benchmark provides."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from thenwhat.event import Event
from thenwhat.srl.frames import Labeller


class Story(NamedTuple):
    id: str
    text: str  # kept out of every training set, whether or not the story has a chain
    chains: list[list[Event]]  # each in its true order


class Benchmark(NamedTuple):
    files: Callable[[Path], list[Path]]
    read: Callable[[Path, Labeller, Counter[str]], list[Story]]  # counts what it leaves out
