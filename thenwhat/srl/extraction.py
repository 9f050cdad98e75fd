"""Extract events from text, with any labeller."""

import re
from collections.abc import Sequence
from typing import Any

from thenwhat.srl import nouns as event_nouns
from thenwhat.srl.clauses import Clause, clauses_of, enclosing_arguments
from thenwhat.srl.compounds import join_compounds, without_prefixes
from thenwhat.srl.factuality import factuality, noun_factuality
from thenwhat.srl.frames import Frame, Labeller, Span
from thenwhat.srl.morphology import noun_lemma
from thenwhat.srl.wording import Sentence, Wording, full_text, paper_text, spelt_out
from thenwhat.text import NEWS_AGENCY, Offsets, words_of
from thenwhat.types import FACTUAL, Argument, Event

VERB_ROLES = {"V", "C-V"}
Texts = Sequence[tuple[str, Sequence[Offsets]]]  # each with its sentences' offsets
# "Rome, June 3 (AFP) - " or "OSLO — ", but not a subject before an aside: "NASA - America's own - "
_DATELINE = re.compile(
    rf"""(?: (?:[A-Z0-9][\w.'-]*,?\s){{1,6}} {NEWS_AGENCY}
          | [A-Z][A-Z .'-]{{2,24}}[A-Z] (?:,(?:\s[A-Z0-9][\w.]*,?){{1,4}})?
            (?!\s?\W+\w.*(?:\s-|[–—])) )
        \s?(?:\s[-_]\s|--|[–—])\s?(?=[A-Z0-9"“])""",
    re.VERBOSE,
)
_MAX_DATELINE_SENTENCE = 2  # after a headline and a byline


def extract_events(
    labeller: Labeller, texts: Texts, *, wording: Wording = "full", nouns: bool = False
) -> list[list[Event]]:
    """The events of each text, in the order in which it mentions them."""
    sentences = [
        (text_index, sentence_index, text, *words_of(text, sentence))
        for text_index, (text, offsets) in enumerate(texts)
        for sentence_index, sentence in enumerate(
            _without_dateline(text, offsets) if wording == "full" else offsets
        )
    ]
    labelled = labeller.frames([without_prefixes(words) for *_, words in sentences], nouns=nouns)
    events: list[list[Event]] = [[] for _ in texts]
    for (text_index, number, text, offsets, words), frames in zip(sentences, labelled, strict=True):
        sentence = Sentence(text, offsets, [word.lower() for word in words])
        events[text_index] += _events(*join_compounds(sentence, frames), number, wording)
    return events


def _without_dateline(text: str, sentences: Sequence[Offsets]) -> Sequence[Offsets]:
    """Leave out a news text's dateline, which a tagger takes for part of the lead's arguments."""
    for i, (start, end) in enumerate(sentences[: _MAX_DATELINE_SENTENCE + 1]):
        if dateline := _DATELINE.match(text, start, end):
            return [*sentences[:i], (dateline.end(), end), *sentences[i + 1 :]]
    return sentences


def _events(
    sentence: Sentence, frames: Sequence[Frame], number: int, wording: Wording
) -> list[Event]:
    """The events of one labelled sentence, which is the `number`th of its text."""
    clauses = clauses_of(sentence.words, [frame for frame in frames if not frame.is_noun])
    events = [_verb_event(sentence, number, clause, wording) for clause in clauses]
    nouns = [f for f in frames if f.is_noun and event_nouns.is_event(sentence.words, f.verb)]
    enclosing = enclosing_arguments(clauses) if nouns else {}
    events += (
        _noun_event(sentence, number, frame, enclosing.get(frame.verb), wording) for frame in nouns
    )
    return sorted(events, key=lambda event: event.start)


def main_event(events: Sequence[Event]) -> Event:
    """The event whose arguments cover the most text."""
    return max(events, key=lambda event: len(event.text))


def main_verbs(labeller: Labeller, texts: Sequence[str]) -> list[str]:
    """The main verb of each one-event text. With none found, its first word: "boil water"."""
    whole = [(text, [(0, len(text))]) for text in texts]
    return [
        main_event(events).predicate if events else text.split()[0]
        for text, events in zip(texts, extract_events(labeller, whole), strict=True)
    ]


def _verb_event(sentence: Sentence, number: int, clause: Clause, wording: Wording) -> Event:
    group, status = clause.group, factuality(clause)
    frame = group.frame
    extra_words = dict.fromkeys(filter(clause.negates, group.negations), "not") | group.auxiliaries
    if wording == "full":
        frame = Frame(frame.verb, tuple(s for s in frame.spans if not _is_mistagged(s, clause)))
    return Event(
        **_located(sentence, number, frame, extra_words | {frame.verb: group.verb}, wording),
        lemma=clause.lemma,
        pos="verb",
        tense=clause.tense,
        aspect=clause.aspect,
        voice=clause.voice,
        negated=clause.is_negated,
        happened=status in FACTUAL,
        factuality=status,
    )


def _is_mistagged(span: Span, clause: Clause) -> bool:
    """A tagger takes any "'d" for a modal, and the "not" of "not only" for a negation."""
    if span.role == "ARGM-MOD":
        return clause.group.auxiliaries.get(span.start) in ("had", "did")
    return span.role == "ARGM-NEG" and not clause.negates(span.start)


def _noun_event(
    sentence: Sentence,
    number: int,
    frame: Frame,
    enclosing: tuple[Span, Clause] | None,
    wording: Wording,
) -> Event:
    words = sentence.words
    status = noun_factuality(words, frame.verb, enclosing)
    return Event(
        **_located(sentence, number, frame, event_nouns.with_determiner(frame, words), wording),
        lemma=noun_lemma(words[frame.verb]),
        pos="noun",
        negated=status == "negated",
        happened=status in FACTUAL,
        factuality=status,
    )


def _located(
    sentence: Sentence, number: int, frame: Frame, extra_words: dict[int, str], wording: Wording
) -> dict[str, Any]:
    """The fields of an event that quote the text or point into it."""
    spans = [
        Argument(span.role, sentence.span_text(span), *sentence.span_offsets(span))
        for span in frame.spans
    ]
    if wording == "paper":
        predicate = paper_text([sentence.span_text(Span("V", frame.verb, frame.verb + 1))])
        text = paper_text(span.text for span in spans)
    else:
        predicate = spelt_out(sentence, frame.verb, extra_words.get(frame.verb))
        text = full_text(sentence, frame, extra_words)
    start, end = sentence.offsets[frame.verb]
    return {
        "predicate": predicate,
        "text": text,
        "arguments": tuple(span for span in spans if span.role not in VERB_ROLES),
        "sentence": number,
        "start": start,
        "end": end,
    }
