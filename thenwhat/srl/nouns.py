"""Tell the nouns that are events ("explosion") from those that are things ("price")."""

from functools import cache
from pathlib import Path

from thenwhat.srl.frames import Frame, Words
from thenwhat.srl.morphology import is_only_a_noun, noun_lemma, word_set

EVENT_NOUNS_FILE = Path(__file__).with_name("event_nouns.txt")
_TIMES = word_set(
    """yesterday today tonight tomorrow monday tuesday wednesday thursday friday saturday sunday
    minutes hours days weeks months years"""
)
_DETERMINERS = word_set("the a an this that these those no")


def is_event(words: Words, noun: int) -> bool:
    """Whether a noun mostly means an event, and does not just modify another: "fire station"."""
    following = words[noun + 1] if noun + 1 < len(words) else ""
    if following not in _TIMES and is_only_a_noun(following):
        return False
    return noun_lemma(words[noun]).rpartition("-")[2] in _event_nouns()


def with_determiner(frame: Frame, words: Words) -> dict[int, str]:
    """The determiner before a noun and its modifiers, by its position, if there is one."""
    start = frame.verb
    for span in reversed(frame.spans):
        if span.end == start:
            start = span.start
    return {start - 1: words[start - 1]} if start and words[start - 1] in _DETERMINERS else {}


@cache
def _event_nouns() -> frozenset[str]:
    lines = EVENT_NOUNS_FILE.read_text("utf-8").splitlines()
    return frozenset(line for line in lines if not line.startswith("#"))
