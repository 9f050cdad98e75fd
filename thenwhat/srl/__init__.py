"""Semantic role labelling: the back ends, by the name that `extract.labeller` takes."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from thenwhat.srl.frames import Labeller


class Backend(NamedTuple):
    load: Callable[[Path], Labeller]
    folder: Path


def _load_tagger(folder: Path) -> Labeller:
    from thenwhat.srl.tagger import Tagger

    return Tagger(folder)


BACKENDS = {"tagger": Backend(_load_tagger, Path(__file__).parent / "bundled")}


@cache
def load_labeller(name: str = "tagger") -> Labeller:
    """Loads once a process."""
    return BACKENDS[name].load(BACKENDS[name].folder)
