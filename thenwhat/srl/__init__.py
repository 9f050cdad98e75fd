"""Semantic role labelling: the back ends, by the name that `extract.labeller` takes."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from thenwhat.errors import InputError
from thenwhat.srl.allennlp import environment
from thenwhat.srl.frames import Labeller

_BUNDLED = Path(__file__).parent / "bundled"


class Backend(NamedTuple):
    """How to load one labeller. Each is imported on use, so this package imports no torch."""

    load: Callable[[Path], Labeller]  # from the archive if it takes one, or else from `folder`
    folder: Path = _BUNDLED
    takes_archive: bool = False
    require: Callable[[], None] = lambda: None  # raises if this machine cannot run it


def _load_tagger(folder: Path) -> Labeller:
    from thenwhat.srl.tagger.model import Tagger

    return Tagger(folder)


def _load_srl_bert(path: Path) -> Labeller:
    from thenwhat.srl.allennlp.archive import read_archive
    from thenwhat.srl.allennlp.labeller import ArchiveLabeller
    from thenwhat.srl.allennlp.model import SrlBert
    from thenwhat.srl.tagger.model import Tagger

    archive = read_archive(path)
    model = SrlBert(archive)
    return ArchiveLabeller(archive, Tagger(_BUNDLED).verbs, model.tags)


def _load_allennlp(path: Path) -> Labeller:
    from thenwhat.srl.allennlp.archive import read_archive
    from thenwhat.srl.allennlp.labeller import ArchiveLabeller
    from thenwhat.srl.allennlp.process import AllenNLPProcess

    archive = read_archive(path)
    process = AllenNLPProcess(archive)
    return ArchiveLabeller(archive, process.verbs, process.tags)


BACKENDS = {
    "tagger": Backend(_load_tagger),
    "srl-bert": Backend(_load_srl_bert, takes_archive=True),
    "allennlp": Backend(_load_allennlp, takes_archive=True, require=environment.require),
}


def find_archive(labeller: str, archive: str | None) -> Path | None:
    """Check that an archive is given exactly if the labeller takes one, and make it absolute."""
    if labeller not in BACKENDS:
        raise InputError(f"There is no labeller {labeller}: choose from {', '.join(BACKENDS)}.")
    if not archive:
        if BACKENDS[labeller].takes_archive:
            raise InputError(f"The labeller {labeller} needs an archive: name AllenNLP's tar.gz.")
        return None
    if not BACKENDS[labeller].takes_archive:
        alternatives = " or ".join(
            name for name, backend in BACKENDS.items() if backend.takes_archive
        )
        raise InputError(f"The labeller {labeller} takes no archive: choose {alternatives}.")
    if "://" in archive:
        raise InputError(f"The archive must be on this machine: download {archive} first.")
    return Path(archive).expanduser().absolute()


def load_labeller(name: str = "tagger", archive: str | None = None) -> Labeller:
    """Load a labeller, once for each process."""
    return _load(name, find_archive(name, archive) or BACKENDS[name].folder)


@cache
def _load(name: str, source: Path) -> Labeller:
    BACKENDS[name].require()
    return BACKENDS[name].load(source)
