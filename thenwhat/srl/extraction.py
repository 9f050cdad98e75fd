"""From text to events, with any labeller."""

from collections.abc import Sequence

from thenwhat.srl.frames import Frame, Labeller
from thenwhat.text import Offsets, clean, expand_contraction, words_of
from thenwhat.types import Argument, Event

_VERB_ROLES = {"V", "C-V"}


def extract_events(
    labeller: Labeller, texts: Sequence[tuple[str, Sequence[Offsets]]]
) -> list[list[Event]]:
    """The events of each text, given with its sentences."""
    sentences = [
        (owner, number, text, *words_of(text, sentence))
        for owner, (text, offsets) in enumerate(texts)
        for number, sentence in enumerate(offsets)
    ]
    labelled = labeller.frames([words for *_, words in sentences])
    events: list[list[Event]] = [[] for _ in texts]
    for (owner, number, text, places, _), frames in zip(sentences, labelled, strict=True):
        events[owner] += (_event(text, number, places, frame) for frame in frames)
    return events


def main_event(events: Sequence[Event]) -> Event:
    """The one whose arguments cover the most."""
    return max(events, key=lambda event: len(event.text))


def main_verbs(labeller: Labeller, texts: Sequence[str]) -> list[str]:
    """Of texts that are each one event. A bare step begins with its verb."""
    extracted = extract_events(labeller, [(text, [(0, len(text))]) for text in texts])
    return [
        main_event(events).predicate if events else text.split()[0]
        for text, events in zip(texts, extracted, strict=True)
    ]


def _event(text: str, sentence: int, words: list[Offsets], frame: Frame) -> Event:
    spans = []
    for role, first, after in frame.spans:
        start, end = words[first][0], words[after - 1][1]
        spans.append(Argument(role, clean(text[start:end]), start, end))
    start, end = words[frame.verb]
    return Event(
        predicate=expand_contraction(clean(text[start:end])),
        text=" ".join(expand_contraction(span.text) for span in spans),
        arguments=tuple(span for span in spans if span.role not in _VERB_ROLES),
        sentence=sentence,
        start=start,
        end=end,
    )
