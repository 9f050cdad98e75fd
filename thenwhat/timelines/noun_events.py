"""Add the noun events that the tagger missed, but that the text itself puts in time."""

import re

from thenwhat.srl.morphology import noun_lemma
from thenwhat.srl.nouns import is_event
from thenwhat.timelines.types import Narrative
from thenwhat.types import Event

# A determiner, perhaps a modifier, and a word that may be the phrase's noun.
_PHRASE = re.compile(
    r"(?i)\b(?=(?P<phrase>(?:the|an?|his|her|its|their)\s(?:[a-z-]+\s)??(?P<noun>[a-z]{3,}))"
    r"(?:\s*[,.;]|\s(?:in|on|at|of|and|but|the|s?he|they|we|I"
    r"|was|were|had|came|took|began|\w+ed)\b))"
)
# Only an event is "during" or "precedes", but "after" and "followed" also take people and things.
_ONLY_AN_EVENT_FOLLOWS = re.compile(
    r"(?i)\b(?:during|prior to|in the wake of|preceded(?: by)?)\s\Z"
)
_ONLY_AN_EVENT_PRECEDES = re.compile(
    r"\s(?:had |was |were )?(?:preceded|occurred|happened|took place)\b"
)
_AN_EVENT_MAY_FOLLOW = re.compile(
    r"(?i)\b(?:after|before|following|since|until|followed(?: by)?)\s\Z"
)
_AN_EVENT_MAY_PRECEDE = re.compile(
    r"\s(?:had |was |were )?(?:followed|began(?! to)|came (?:\w+ ){0,3}(?:after|before))\b"
)
_VERB = re.compile(r"\s(?:was|were|had|came|took|began|\w+ed)\b")  # "until the rain stopped"
_PERIODS = re.compile(
    r"(?:second|minute|hour|day|night|week|weekend|month|year|season|quarter|decade|period|time"
    r"|era|term"
    r"|morning|afternoon|evening|spring|summer|autumn|fall|winter|start|end|man|woman|other)s?"
)


def with_noun_events(narrative: Narrative) -> Narrative:
    """In "the verdict followed the trial", both nouns are events, here and wherever they recur."""
    text, sentences, events = narrative
    phrases = [
        (number, match)
        for number, sentence in enumerate(sentences)
        for match in _PHRASE.finditer(text, *sentence)
    ]
    nouns = {match["noun"] for _, match in phrases if _is_put_in_time(text, match)}
    triggers = {offset for event in events for offset in range(event.start, event.end)}
    added = {
        match.start("noun"): _event(number, match)
        for number, match in phrases
        if match["noun"] in nouns and triggers.isdisjoint(range(*match.span("noun")))
    }
    return Narrative(text, sentences, sorted([*events, *added.values()], key=lambda e: e.start))


def _is_put_in_time(text: str, match: re.Match[str]) -> bool:
    noun, (start, end) = match["noun"], match.span("phrase")
    before = text[max(start - 20, 0) : start]
    if not noun.islower() or _PERIODS.fullmatch(noun):
        return False
    if _ONLY_AN_EVENT_FOLLOWS.search(before) or _ONLY_AN_EVENT_PRECEDES.match(text, end):
        return True
    is_object = _AN_EVENT_MAY_FOLLOW.search(before) and not _VERB.match(text, end)
    is_ordered = is_object or _AN_EVENT_MAY_PRECEDE.match(text, end)
    return bool(is_ordered) and (is_event([noun], 0) or noun.endswith(("tion", "sion")))


def _event(sentence: int, match: re.Match[str]) -> Event:
    noun, (start, end) = match["noun"], match.span("noun")
    return Event(
        predicate=noun,
        text=" ".join(match["phrase"].split()),
        sentence=sentence,
        start=start,
        end=end,
        lemma=noun_lemma(noun),
        pos="noun",
        negated=False,
        happened=True,
        factuality="actual",
    )
