"""The forms of English verbs, which an infilled event may not take from its input."""

from collections.abc import Iterable
from functools import lru_cache

from thenwhat.event import Event
from thenwhat.text import words_of


def banned_words(events: Iterable[Event]) -> frozenset[str]:
    """Every form of each predicate, in lower case."""
    return frozenset().union(*(_forms(_verb_of(event.predicate)) for event in events))


def _verb_of(predicate: str) -> str:
    """Of "picked up" the first word, and of "re-read" the last part."""
    head = next(iter(predicate.lower().split()), "").strip("-").rpartition("-")[2]
    return next(iter(words_of(head, (0, len(head)))[1]), "")


@lru_cache(maxsize=4096)
def _forms(verb: str) -> frozenset[str]:
    """A spelling may belong to two verbs, as "found" and "lay" do. Both count."""
    import lemminflect  # only now, since it imports spaCy where that is installed

    forms = {verb}
    if any(map(str.isalpha, verb)):
        for lemma in lemminflect.getLemma(verb, "VERB"):
            known = lemminflect.getAllInflections(lemma, "VERB")
            by_tag = known or lemminflect.getAllInflectionsOOV(lemma, "VERB")
            forms |= {lemma, *(form for spellings in by_tag.values() for form in spellings)}
    return frozenset(form.lower() for form in forms)
