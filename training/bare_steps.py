"""Events as people type steps: "She poured the tea" as "pour the tea", or "pour tea"."""

import random
import re
from collections.abc import Sequence
from functools import lru_cache

from thenwhat.event import Event

_ARTICLE = re.compile(r" (an?|the|my|his|her|our|their)(?= )")
_SHARE_WITHOUT_ARTICLES = 0.3


def as_steps(events: Sequence[Event], chance: random.Random) -> list[Event]:
    steps = [*map(_step, events)]
    if chance.random() < _SHARE_WITHOUT_ARTICLES:
        steps = [Event(step.predicate, _ARTICLE.sub("", step.text)) for step in steps]
    return steps


def _step(event: Event) -> Event:
    """With nothing after its verb, an event keeps its subject, as in "the kettle boil"."""
    text, verb = event.text.lower(), event.predicate.lower()
    if not (verb and (found := re.search(rf"(?<!\w){re.escape(verb)}(?!\w)", text))):
        return Event(verb, text)
    rest = text[found.end() :]
    return Event(_lemma(verb), ("" if rest else text[: found.start()]) + _lemma(verb) + rest)


@lru_cache(maxsize=65536)
def _lemma(verb: str) -> str:
    import lemminflect  # only now, since it imports spaCy where that is installed

    return next(iter(lemminflect.getAllLemmas(verb, "VERB").get("VERB", ())), verb)
