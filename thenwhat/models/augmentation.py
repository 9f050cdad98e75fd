"""Reword a chain's events for training, so that a model does not lean on one style of telling."""

import random
import re
from collections.abc import Sequence
from functools import lru_cache

from thenwhat.types import Event

_ARTICLE = re.compile(r" (an?|the|my|his|her|our|their)(?= )")
_AUXILIARY = re.compile(r"(?<= )(am|is|are|was|were|been|has|have|had|do|does|did|to(?= $)) ")
_DROP_ARTICLES_P = 0.3
_PRONOUNS = {"he", "she"}
_NOT_NAMES = {"i", "we", "you", "it", "they", "there", "this", "that", "everyone", "nobody"}


def as_steps(events: Sequence[Event], rng: random.Random) -> list[Event]:
    """Reword events as people type steps: "She poured the tea" as "pour the tea" or "pour tea"."""
    steps = [_as_step(event) for event in events]
    if rng.random() < _DROP_ARTICLES_P:
        steps = [Event(step.predicate, _ARTICLE.sub("", step.text)) for step in steps]
    return steps


def drop_auxiliaries(events: Sequence[Event]) -> list[Event]:
    """Reword events as `extract.wording=paper` has them: "She did not go" as "She not go"."""
    return [
        Event(event.predicate, _AUXILIARY.sub("", before) + from_verb)
        for event, (before, from_verb) in zip(events, map(_split_at_verb, events), strict=True)
    ]


def shuffle_subjects(events: Sequence[Event], rng: random.Random) -> list[Event]:
    """Move a lone character's name among its mentions, since stories give it before a pronoun."""
    subjects = {
        i: subject
        for i, event in enumerate(events)
        if _is_name_or_pronoun(subject := _split_at_verb(event)[0].strip())
    }
    distinct = {subject.lower() for subject in subjects.values()}
    if len(distinct & _PRONOUNS) != 1 or len(distinct) != 2:
        return list(events)
    moved = dict(zip(subjects, rng.sample(list(subjects.values()), len(subjects)), strict=True))
    return [
        Event(event.predicate, f"{moved[i]} {_split_at_verb(event)[1]}") if i in moved else event
        for i, event in enumerate(events)
    ]


def _is_name_or_pronoun(subject: str) -> bool:
    is_name = subject.isalpha() and subject.istitle() and subject.lower() not in _NOT_NAMES
    return is_name or subject in _PRONOUNS


def _split_at_verb(event: Event) -> tuple[str, str]:
    """An event's text before its verb, and from there on. The first is empty if it has none."""
    verb = re.search(rf"(?<!\w){re.escape(event.predicate)}(?!\w)", event.text, re.IGNORECASE)
    start = verb.start() if verb and event.predicate else 0
    return event.text[:start], event.text[start:]


def _as_step(event: Event) -> Event:
    verb = event.predicate.lower()
    before, from_verb = (part.lower() for part in _split_at_verb(event))
    if not (verb and from_verb.startswith(verb)):
        return Event(verb, from_verb)
    rest = from_verb.removeprefix(verb)
    # With nothing after its verb, an event keeps its subject, as in "the kettle boil".
    return Event(_lemma(verb), ("" if rest else before) + _lemma(verb) + rest)


@lru_cache(maxsize=65536)
def _lemma(verb: str) -> str:
    import lemminflect  # only now, since it imports spaCy where that is installed

    return next(iter(lemminflect.getAllLemmas(verb, "VERB").get("VERB", ())), verb)
