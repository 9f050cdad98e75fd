"""Find the mentions that name an event which the text has already told: "the explosion"."""

import re

from thenwhat.timelines.structure import Structure
from thenwhat.types import Event

_SUFFIX = re.compile(r"(?:i?[cz]?ation|[ts]ion|ion|ment|ure|ance|ence|ing|ery|al|[dt]?e|t|y)$")
_IRREGULAR = {
    "death": "die",
    "birth": "bear",
    "loss": "lose",
    "sale": "sell",
    "blast": "explode",
    "blaze": "fire",
    "quake": "earthquake",
    "theft": "steal",
    "flight": "fly",
    "victory": "win",
    "marriage": "marry",
    "wedding": "marry",
}
_DEFINITE = re.compile(
    r"(?i)(?:\b(?:the|this|that|his|her|its|their|these)|['’]s?)\s+(?:(?!(?:next|second|third|other|previous|earlier|last|new|first|of|in|to|an?|and)\b)[\w-]+\s+){0,2}\Z"
)
_MAX_SENTENCES_BACK_TO_A_VERB = 30


def antecedents(structure: Structure, lead: int) -> dict[int, int]:
    """For each definite noun, the first mention of the event that it names, if there is one."""
    first_mention: dict[int, int] = {}
    latest: dict[str, int] = {}
    headline = [i for i, event in enumerate(structure.events) if event.sentence < lead]
    for i, event in enumerate(structure.events[len(headline) :], start=len(headline)):
        stem = _stem(event)
        earlier = latest.get(stem)
        if event.pos == "noun" and earlier is not None and is_definite(structure.text, event):
            other = structure.events[earlier]
            is_near = event.sentence - other.sentence <= _MAX_SENTENCES_BACK_TO_A_VERB
            if other.pos == "noun" or is_near:
                first_mention[i] = earlier
                continue
        if event.happened is not False:
            latest[stem] = i
    # A headline only announces what the text goes on to tell.
    told = {
        _stem(structure.events[i]): first_mention.get(i, i)
        for sentence in range(lead + 2, lead - 1, -1)
        for i in reversed(structure.in_sentence(sentence))
    }
    return first_mention | {
        i: told[stem] for i in headline if (stem := _stem(structure.events[i])) in told
    }


def is_definite(text: str, noun: Event) -> bool:
    return bool(_DEFINITE.search(text[max(noun.start - 48, 0) : noun.start]))


def _stem(event: Event) -> str:
    """What a verb and its noun share: "resign" and "resignation", "explode" and "explosion"."""
    lemma = event.lemma or event.predicate.lower()
    lemma = _IRREGULAR.get(lemma, lemma)
    stem = _SUFFIX.sub("", _SUFFIX.sub("", lemma)) if len(lemma) > 4 else lemma
    return re.sub(r"(.)\1$", r"\1", stem) if len(stem) >= 3 else lemma
