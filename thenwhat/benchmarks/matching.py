"""Which of a sentence's events a phrase speaks of."""

import re
from collections.abc import Sequence

from thenwhat.event import Event
from thenwhat.metrics import rouge_l

_FUNCTION_WORDS = """a an the this that these those i you he she it we they me him her us them my
your his its our their s t d of in on at to for from by with as into about up out off and or but
not be have do will would"""


def best_match(phrase: str, events: Sequence[Event]) -> int | None:
    """The position of the closest event by ROUGE-L, if any shares more than "the" or "he".

    A sentence's events share their arguments, so those whose verb is in the phrase go first.
    """
    words = _lemmas(phrase)
    content = set(words) - set(_FUNCTION_WORDS.split())
    scores = {
        at: (not content.isdisjoint(_lemmas(event.predicate)), rouge_l(words, other))
        for at, event in enumerate(events)
        if not content.isdisjoint(other := _lemmas(event.text))
    }
    return max(scores, key=scores.__getitem__, default=None)


def _lemmas(text: str) -> list[str]:
    """A question says "after leaving" where its sentence has "left"."""
    from lemminflect import getAllLemmas  # only now, since it imports spaCy where that is installed

    lemmas = []
    for word in re.findall(r"\w+", text.lower()):
        known = getAllLemmas(word)
        lemmas.append(min(known.get("VERB") or known.get("NOUN") or [word]))
    return lemmas
