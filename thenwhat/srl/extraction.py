"""Extract events from text, with any labeller."""

from collections.abc import Sequence

from thenwhat.srl.frames import Frame, Labeller
from thenwhat.text import Offsets, clean, expand_contraction, words_of
from thenwhat.types import Argument, Event

_VERB_ROLES = {"V", "C-V"}


def extract_events(
    labeller: Labeller, texts: Sequence[tuple[str, Sequence[Offsets]]]
) -> list[list[Event]]:
    """The events of each text, which is given with its sentences' offsets."""
    sentences = [
        (text_index, sentence_index, text, *words_of(text, sentence))
        for text_index, (text, offsets) in enumerate(texts)
        for sentence_index, sentence in enumerate(offsets)
    ]
    labelled = labeller.frames([words for *_, words in sentences])
    events: list[list[Event]] = [[] for _ in texts]
    for (text_index, sentence_index, text, word_offsets, _), frames in zip(
        sentences, labelled, strict=True
    ):
        events[text_index] += (
            _event(text, sentence_index, word_offsets, frame) for frame in frames
        )
    return events


def main_event(events: Sequence[Event]) -> Event:
    """The event whose arguments cover the most text."""
    return max(events, key=lambda event: len(event.text))


def main_verbs(labeller: Labeller, texts: Sequence[str]) -> list[str]:
    """The main verb of each one-event text. With none found, its first word: "boil water"."""
    extracted = extract_events(labeller, [(text, [(0, len(text))]) for text in texts])
    return [
        main_event(events).predicate if events else text.split()[0]
        for text, events in zip(texts, extracted, strict=True)
    ]


def _event(text: str, sentence: int, words: list[Offsets], frame: Frame) -> Event:
    spans = []
    for role, first_word, end_word in frame.spans:
        start, end = words[first_word][0], words[end_word - 1][1]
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
