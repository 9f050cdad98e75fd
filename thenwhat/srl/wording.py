"""Write an event's text: its predicate and arguments, in surface order."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from thenwhat.srl.frames import Frame, Span, Words
from thenwhat.text import FULL_FORMS, Offsets, clean

# `full` keeps the auxiliaries, and `paper` drops them, as TemporalBART's events do.
Wording = Literal["full", "paper"]
# Frozen, with its "would" for every "'d": the benchmarks' examples are worded by it.
_PAPER_CONTRACTIONS = {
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
_STEMS = ("ca", "wo", "sha", "ai")  # half a contraction only before "n't"


class Sentence(NamedTuple):
    """A sentence of a text, as words."""

    text: str  # the whole text, which the offsets refer to
    offsets: list[Offsets]
    words: Words  # normalized, and in lower case

    def span_offsets(self, span: Span) -> Offsets:
        return self.offsets[span.start][0], self.offsets[span.end - 1][1]

    def span_text(self, span: Span) -> str:
        start, end = self.span_offsets(span)
        return clean(self.text[start:end])


def paper_text(spans: Iterable[str]) -> str:
    """Join the texts of a frame's spans."""
    return " ".join(_PAPER_CONTRACTIONS.get(span, span) for span in spans)


def full_text(sentence: Sentence, frame: Frame, extra_words: Mapping[int, str]) -> str:
    """Join a frame's spans and some more words, which are given in full by their positions."""
    covered = {i for span in frame.spans for i in range(span.start, span.end)}
    extra = (Span("", i, i + 1) for i in extra_words if i not in covered)
    spans = sorted([*frame.spans, *extra], key=lambda span: span.start)
    return " ".join(_without_half_contractions(sentence, span, extra_words) for span in spans)


def spelt_out(sentence: Sentence, i: int, full_form: str | None = None) -> str:
    """A word as the text has it, or if it is half a contraction, its full form in the same case."""
    typed, word = sentence.span_text(Span("", i, i + 1)), sentence.words[i]
    if not _is_half_contraction(sentence.words, i):
        return typed
    if word == "'s" and not full_form:
        full_form = "us" if sentence.words[i - 1] == "let" else "is"
    full_form = full_form or FULL_FORMS[word][0]
    if typed.isupper():
        return full_form.upper()
    return full_form.capitalize() if typed[0].isupper() else full_form


def _is_half_contraction(words: Words, i: int) -> bool:
    return words[i] in FULL_FORMS and (words[i] not in _STEMS or "n't" in words[i + 1 : i + 2])


def _without_half_contractions(
    sentence: Sentence, span: Span, full_forms: Mapping[int, str]
) -> str:
    """A span's text. Only at its edges can it cut a contraction in two."""
    _, start, end = span
    head, tail = [], []
    while start < end and _is_half_contraction(sentence.words, start):
        head.append(spelt_out(sentence, start, full_forms.get(start)))
        start += 1
    if start < end and sentence.words[end - 1] in _STEMS:
        end -= 1
        tail.append(spelt_out(sentence, end, full_forms.get(end)))
    middle = [sentence.span_text(Span("", start, end))] if start < end else []
    return " ".join([*head, *middle, *tail])
