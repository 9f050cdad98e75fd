"""Find the mentions that name an event which the text tells elsewhere: "the explosion"."""

import re

from thenwhat.timelines.layout import Layout
from thenwhat.timelines.structure import Structure
from thenwhat.types import Event

_SUFFIX = re.compile(r"(?:i?[cz]?ation|[ts]ion|ion|ment|ure|ance|ence|ing|ery|al|[dt]?e|t|y)$")
_SYNONYMS = {"death": "die", "birth": "bear", "loss": "lose", "sale": "sell", "theft": "steal"}
_SYNONYMS |= {"blast": "explode", "blaze": "fire", "quake": "earthquake", "flight": "fly"}
_SYNONYMS |= {"victory": "win", "marriage": "marry", "wedding": "marry"}
_DEFINITE = re.compile(
    r"""(?P<connective>\b(?:before|after|during|since|until|following|prior\sto)\s)?
        (?:\b(?:the|this|that|his|her|its|their|these)|['’]s?)\s+
        (?:(?!(?:next|second|third|other|previous|earlier|last|new|first|of|in|to|an?|and)\b)
        [\w-]+\s+){0,2}\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_MAX_SENTENCES_BACK = 10  # in a story, where "her cry" is seldom the one from a chapter ago
_LEAD_SENTENCES = 3


def antecedents(structure: Structure, layout: Layout) -> dict[int, int]:
    """For each event that only repeats another, the index of that other."""
    events, repeated = structure.events, {}
    headline = [
        i for i, event in enumerate(events) if layout.is_news and event.sentence < layout.lead
    ]
    latest: dict[str, int] = {}
    in_lead: dict[str, int] = {}
    for i, event in enumerate(events[len(headline) :], start=len(headline)):
        stem, definite = _stem(event), event.pos == "noun" and _determiner(structure.text, event)
        if definite and stem in latest:
            is_near = event.sentence - events[latest[stem]].sentence <= _MAX_SENTENCES_BACK
            if is_near or layout.is_news or definite["connective"]:
                repeated[i] = latest[stem]
                continue
        if event.happened is not False:
            latest[stem] = i
        if event.sentence < layout.lead + _LEAD_SENTENCES:
            in_lead.setdefault(stem, i)
    # A headline only announces what the lead goes on to tell.
    return repeated | {i: in_lead[stem] for i in headline if (stem := _stem(events[i])) in in_lead}


def _determiner(text: str, noun: Event) -> re.Match[str] | None:
    return _DEFINITE.search(text[max(noun.start - 48, 0) : noun.start])


def _stem(event: Event) -> str:
    """What a verb and its noun share: "resign" and "resignation", "explode" and "explosion"."""
    lemma = event.lemma or event.predicate.lower()
    lemma = _SYNONYMS.get(lemma, lemma)
    stem = _SUFFIX.sub("", _SUFFIX.sub("", lemma)) if len(lemma) > 4 else lemma
    return re.sub(r"(.)\1$", r"\1", stem) if len(stem) >= 3 else lemma
