"""The library's entry points. None imports torch before it is called."""

import datetime
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from thenwhat import models, srl
from thenwhat.devices import on_device, why_unusable
from thenwhat.errors import InputError
from thenwhat.models import adapters, hub
from thenwhat.models.model import Model
from thenwhat.models.record import read_record
from thenwhat.protocols import Capability
from thenwhat.srl.extraction import extract_events
from thenwhat.srl.wording import Wording
from thenwhat.timelines.types import Narrative, Timeline
from thenwhat.types import Event

if TYPE_CHECKING:
    import torch

_BEAMS = 4


def events(
    text: str,
    *,
    nouns: bool = False,
    wording: Wording = "full",
    labeller: str | os.PathLike[str] = "tagger",
    archive: str | os.PathLike[str] | None = None,
) -> list[Event]:
    """The events of an English text, in the order in which it mentions them.

    They are its verbs, and with `nouns` also such nouns as "the explosion". The wording `paper`
    drops auxiliaries. `labeller` may be a tagger's folder; `srl-bert` and `allennlp` take the path
    of one of AllenNLP's archives.
    """
    if not isinstance(text, str):
        raise InputError(f"events() takes one string, not {type(text).__name__}.")
    return events_many([text], nouns=nouns, wording=wording, labeller=labeller, archive=archive)[0]


def events_many(
    texts: Iterable[str],
    *,
    nouns: bool = False,
    wording: Wording = "full",
    labeller: str | os.PathLike[str] = "tagger",
    archive: str | os.PathLike[str] | None = None,
) -> list[list[Event]]:
    """What `events` gives for each text, but faster, since their sentences share batches."""
    from thenwhat.corpus.document import Document  # its package loads every reader
    from thenwhat.corpus.segmentation import sentences_of

    if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        raise InputError(f"events_many() takes a list of strings, not {type(texts).__name__}.")
    if wording not in get_args(Wording):
        raise InputError(f"There is no wording {wording}: choose full or paper.")
    split = []
    for number, text in enumerate(texts, start=1):
        if not isinstance(text, str):
            raise InputError(f"Text {number} is {type(text).__name__}, not a string.")
        split.append((text, sentences_of(Document(text))))
    loaded = srl.load_labeller(os.fspath(labeller), None if archive is None else os.fspath(archive))
    return extract_events(loaded, split, wording=wording, nouns=nouns)


def load(
    model: str | os.PathLike[str] | None = None,
    *,
    store: str | os.PathLike[str] | None = None,
    revision: str | None = None,
    device: "str | torch.device | None" = None,
    decoding: str | None = None,
    stated_times: bool = True,
    quantize: bool = True,
) -> Model:
    """Load a model by its folder or by any name that `--model` takes.

    `bundled`, the default, is small and works offline. `large` is better and also infills; it
    downloads its base on first use. Names such as `best`, `v3` and `ranknet` are looked up in
    `store`, which by default is the commands' own. With a store and no name, it is the store's
    newest model that orders.

    A Hugging Face id may have a `revision`: a branch, a tag or a commit. No code or pickle is
    loaded from it. `device` is any of torch's, such as `cuda`; `bundled` always uses the CPU.

    A TemporalBART's decodings are `pairs`, `choices`, `tags`, `beam`, `exact` and `generate`.
    Times that the events state overrule the model, unless `stated_times` is false.
    A BART-large orders in int8 on a CPU where that is faster, unless `quantize` is false.
    """
    if decoding is not None:
        models.check_decoding(decoding)
    device_name = None if device is None else str(device)
    if device_name is not None and (cause := why_unusable(device_name)):
        raise InputError(f"The device {device_name!r} cannot be used here ({cause}).")
    folder = _folder_of(model if revision is None else _at_revision(model, revision), store)
    spec = models.checked_spec_in(folder)
    decoding = decoding or read_record(folder).decoding or "pairs"
    name = folder.name if folder in models.SHIPPED.values() else spec.name
    load_network = spec.load_quantized if quantize else spec.load
    with on_device(device_name):
        network = load_network(adapters.merged(folder), decoding, _BEAMS)
    return Model(name, network, stated_times, device_name)


def timeline(
    text: str,
    *,
    date: str | datetime.date | None = None,
    model: Model | str | os.PathLike[str] | None = None,
) -> Timeline:
    """The events of an English text in time order, each with the reason for its place.

    `date` is when the text was written, which "yesterday" and "on Monday" count from. A `model`,
    loaded or named as for `load`, orders whatever stated times and connectives leave open.
    """
    from thenwhat.corpus.document import Document
    from thenwhat.corpus.segmentation import sentences_of
    from thenwhat.timelines.build import build_timeline
    from thenwhat.timelines.noun_events import with_noun_events

    if not isinstance(text, str):
        raise InputError(f"timeline() takes one string, not {type(text).__name__}.")
    loaded = model if model is None or isinstance(model, Model) else load(model)
    sentences = sentences_of(Document(text))
    [extracted] = extract_events(srl.load_labeller(), [(text, sentences)], nouns=True)
    narrative = with_noun_events(Narrative(text, sentences, extracted))
    return build_timeline(narrative, date=date, model=loaded)


def _at_revision(model: str | os.PathLike[str] | None, revision: str) -> str:
    name = f"{hub.PREFIX}{str(model).removeprefix(hub.PREFIX)}@{revision}"
    if not (isinstance(model, str) and "/" in model and hub.HubModel.parse(name)):
        raise InputError(f"A revision is for a hub id, and {model}@{revision} is not one.")
    return name


def _folder_of(model: str | os.PathLike[str] | None, store: str | os.PathLike[str] | None) -> Path:
    if model is None and store is None:
        return models.BUNDLED
    from storage import model_lookup

    url = model_lookup.store_or_default(None if store is None else os.fspath(store))
    if model is None:
        return model_lookup.default_folder(url, Capability.ORDER)
    if not isinstance(model, str) and len(Path(model).parts) > 1:  # a path is never a hub id
        model = Path(model).expanduser().absolute()
    return model_lookup.named_folder(os.fspath(model), url)
