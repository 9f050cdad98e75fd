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
    from thenwhat.nn.load_errors import parsing_files
    from thenwhat.srl.tagger.model import Tagger

    if not (folder / "tagger.json").is_file():
        raise InputError(f"There is no tagger in {folder}: it has no tagger.json.")
    with parsing_files(folder):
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


def backend_name(labeller: str) -> str:
    """The back end that runs a labeller, which is a back end's name or a tagger's folder."""
    return labeller if labeller in BACKENDS else "tagger"


def find_labeller(labeller: str) -> str:
    """A back end's name as it is, or a tagger's folder as an absolute path.

    An absolute path need not exist yet: a run's record has one, which may be gone when it is read.
    """
    if labeller in BACKENDS:
        return labeller
    folder = Path(labeller).expanduser()
    if not (labeller and (folder.is_absolute() or folder.is_dir())):
        raise InputError(
            f"There is no labeller {labeller}: choose from {', '.join(BACKENDS)}, "
            "or name a tagger's folder."
        )
    return str(folder.absolute())


def find_archive(labeller: str, archive: str | None) -> Path | None:
    """Check that an archive is given exactly if the labeller takes one, and make it absolute."""
    takes_archive = BACKENDS[backend_name(labeller)].takes_archive
    if not archive:
        if takes_archive:
            raise InputError(f"The labeller {labeller} needs an archive: name AllenNLP's tar.gz.")
        return None
    if not takes_archive:
        alternatives = " or ".join(
            name for name, backend in BACKENDS.items() if backend.takes_archive
        )
        raise InputError(f"The labeller {labeller} takes no archive: choose {alternatives}.")
    if "://" in archive:
        raise InputError(f"The archive must be on this machine: download {archive} first.")
    return Path(archive).expanduser().absolute()


def load_labeller(name: str = "tagger", archive: str | None = None) -> Labeller:
    """Load a labeller by its name or a tagger's folder, once for each process."""
    name = find_labeller(name)
    folder = BACKENDS[name].folder if name in BACKENDS else Path(name)
    return _load(backend_name(name), find_archive(name, archive) or folder)


@cache
def _load(name: str, source: Path) -> Labeller:
    BACKENDS[name].require()
    return BACKENDS[name].load(source)
