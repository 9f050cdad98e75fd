"""The library's two entry points. Neither imports torch before it is called."""

import os
from pathlib import Path

from thenwhat import models, srl
from thenwhat.errors import InputError
from thenwhat.event import Event
from thenwhat.models.model import Model
from thenwhat.srl.extraction import extract_events

_BEAMS = 4


def events(
    text: str, *, labeller: str = "tagger", archive: str | os.PathLike[str] | None = None
) -> list[Event]:
    """The events of an English text, in the order in which it mentions them.

    The labellers `srl-bert` and `allennlp` take the path of one of AllenNLP's archives.
    """
    from thenwhat.corpus.document import Document  # its package loads every reader
    from thenwhat.corpus.layout import sentences_of

    if not isinstance(text, str):
        raise InputError(f"events() takes one string, not {type(text).__name__}.")
    loaded = srl.load_labeller(labeller, None if archive is None else os.fspath(archive))
    return extract_events(loaded, [(text, sentences_of(Document(text)))])[0]


def load(path: str | os.PathLike[str] | None = None, *, decoding: str = "pairs") -> Model:
    """Load the orderer that ships with thenwhat, or a folder that `thenwhat run` exported.

    The decodings are `pairs`, `choices`, `tags`, `beam`, `exact` and `generate`.
    """
    models.check_decoding(decoding)
    folder = models.BUNDLED if path is None else Path(path).expanduser()
    name = models.name_in(folder)
    return Model(name, models.TRAINED[name].load(folder, decoding, _BEAMS))
