"""The frames that the published scores were measured on.

Scores compare only on the same examples, so the papers' datasets do not follow the tokenizer or
the tagger. The pins are character offsets, by the digest of the sentence that they point into.
They came from the first bundled tagger and cannot be made again. Text that has no pin is
tagged as any other, and so is all text under an AllenNLP model.
"""

import gzip
import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from thenwhat.errors import check_format
from thenwhat.srl import extraction
from thenwhat.srl.frames import Labeller
from thenwhat.srl.wording import paper_text
from thenwhat.text import clean
from thenwhat.types import Argument, Event

_FORMAT = 2
_FILE = Path(__file__).with_name("pinned_frames.json.gz")
_PinnedFrame = tuple[int, int, list[tuple[str, int, int]]]  # the verb's offsets, and the spans


def events(labeller: Labeller, texts: extraction.Texts) -> list[list[Event]]:
    """The verbal events of each text, in the paper's wording."""
    pins = _pins()["frames"] if labeller.uses_pins else {}
    distinct = dict.fromkeys(text[start:end] for text, offsets in texts for start, end in offsets)
    unpinned = [sentence for sentence in distinct if _digest(sentence) not in pins]
    whole = [(sentence, [(0, len(sentence))]) for sentence in unpinned]
    tagged = extraction.extract_events(labeller, whole, wording="paper")
    events_of = dict(zip(unpinned, tagged, strict=True))
    for sentence in distinct.keys() - events_of.keys():
        events_of[sentence] = [_event(sentence, frame) for frame in pins[_digest(sentence)]]
    return [
        [
            _moved(event, number, start)
            for number, (start, end) in enumerate(offsets)
            for event in events_of[text[start:end]]
        ]
        for text, offsets in texts
    ]


def main_verbs(labeller: Labeller, texts: Sequence[str]) -> list[str]:
    """The main verb of each one-event text. A dataset's texts are pinned all together."""
    pinned = _pins()["main_verbs"].get(_digest(list(texts))) if labeller.uses_pins else None
    if pinned is None:
        return extraction.main_verbs(labeller, texts)
    return [
        paper_text([clean(text[slice(*offsets)])]) if offsets else text.split()[0]
        for text, offsets in zip(texts, pinned, strict=True)
    ]


@cache
def _pins() -> dict[str, Any]:
    return check_format(json.loads(gzip.decompress(_FILE.read_bytes())), _FORMAT, _FILE)


def _digest(value: str | list[str]) -> str:
    return sha256(json.dumps(value).encode()).hexdigest()[:12]


def _event(sentence: str, frame: _PinnedFrame) -> Event:
    verb_start, verb_end, pinned_spans = frame
    spans = [
        Argument(role, clean(sentence[start:end]), start, end) for role, start, end in pinned_spans
    ]
    return Event(
        predicate=paper_text([clean(sentence[verb_start:verb_end])]),
        text=paper_text(span.text for span in spans),
        arguments=tuple(span for span in spans if span.role not in extraction.VERB_ROLES),
        start=verb_start,
        end=verb_end,
    )


def _moved(event: Event, sentence: int, offset: int) -> Event:
    """An event of a lone sentence, placed in the text that has that sentence at `offset`."""
    arguments = tuple(
        replace(argument, start=argument.start + offset, end=argument.end + offset)
        for argument in event.arguments
    )
    start, end = event.start + offset, event.end + offset
    return replace(event, arguments=arguments, sentence=sentence, start=start, end=end)
