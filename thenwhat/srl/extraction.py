"""From text to events, with any labeller."""

from collections.abc import Sequence

from thenwhat.event import Argument, Event
from thenwhat.srl.frames import Frame, Labeller
from thenwhat.text import Offsets, clean, words_of

_VERB_ROLES = {"V", "C-V"}
# Halves of contractions, which are no words once they stand alone in an event's text.
_WHOLE_WORDS = {
    "n't": "not",
    "ca": "can",
    "wo": "will",
    "sha": "shall",
    "'ll": "will",
    "'d": "would",
    "'m": "am",
    "'re": "are",
    "'ve": "have",
}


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


def is_located_in(text: str, event: Event) -> bool:
    """Whether the event's offsets point at its verb in this text."""
    verb = clean(text[event.start : event.end])
    return 0 <= event.start < event.end <= len(text) and event.predicate in (verb, _whole(verb))


def _event(text: str, sentence: int, words: list[Offsets], frame: Frame) -> Event:
    spans = []
    for role, first, after in frame.spans:
        start, end = words[first][0], words[after - 1][1]
        spans.append(Argument(role, clean(text[start:end]), start, end))
    start, end = words[frame.verb]
    return Event(
        predicate=_whole(clean(text[start:end])),
        text=" ".join(_whole(span.text) for span in spans),
        arguments=tuple(span for span in spans if span.role not in _VERB_ROLES),
        sentence=sentence,
        start=start,
        end=end,
    )


def _whole(span: str) -> str:
    return _WHOLE_WORDS.get(span, span)
