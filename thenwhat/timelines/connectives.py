"""Order the events that a connective joins: "after", "until", "then", "followed", "because"."""

import re
from collections.abc import Iterator

from thenwhat.text import Offsets
from thenwhat.timelines.links import Link, Reason
from thenwhat.timelines.structure import Structure, is_past_perfect, span_of
from thenwhat.types import Event

# Each group is named for when the phrase after the connective happens, seen from the other event.
_CONNECTIVE = re.compile(
    r"""\b(?:
      (?P<earlier>after|following|once|since|upon|as\ssoon\sas|the\smoment|having(?=\s\w+(?:ed|en|t)\b)
        |in\sthe\s(?:wake|aftermath)\sof|subsequent\sto|now\sthat)
    | (?P<later>before|until|till|prior\sto|ahead\sof|by\sthe\stime|in\stime\sfor|in\sadvance\sof
        |leading\sup\sto|on\sthe\seve\sof|whereupon)
    | (?P<cause>because|due\sto|owing\sto|thanks\sto|as\sa\sresult\sof
        |in\s(?:response|retaliation)\s(?:to|for)|(?:for|by)(?=\s\w+ing\b))
    | (?P<when>when)
    | (?P<meanwhile>while|whilst|during|amid|as(?=\s(?:s?he|they|I|we|it|the)\b))
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_ADVERB = re.compile(
    r"""\b(?:
      (?P<later>(?<!by\s)(?<!until\s)(?<!since\s)(?<!back\s)then|later|afterwards?|subsequently|thereafter|eventually|finally
        |(?:after|following)\s(?:that|this|which)(?=,|\s(?:s?he|they|I|we|the|it)\b)|(?:soon|shortly)\safter(?=[,.])|next(?=,)|as\sa\sresult(?=,))
    | (?P<earlier>earlier(?!\s(?:this|than))|previously|beforehand|formerly|originally
        |(?:by|until)\sthen
        |(?:before|prior\sto)\s(?:that|this|then|which)(?=[,.]|\s(?:s?he|they|I|we|the|it)\b)|(?<=but\s)first)
    | (?P<meanwhile>meanwhile|at\sthe\ssame\stime|simultaneously)
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
# Whether the subject of each verb, in the active voice, comes after its object.
_SUBJECT_IS_LATER = {
    **dict.fromkeys(["follow", "postdate", "succeed", "result from", "stem from"], True),
    **dict.fromkeys(
        ["precede", "predate", "cause", "trigger", "prompt", "spark", "provoke"], False
    ),
    **dict.fromkeys(["lead to", "result in", "force", "set off", "end in"], False),
}
# "The vote came after the debate" is about the vote.
_HAPPENING_VERBS = {"come", "happen", "occur", "take", "be", "begin", "start", "follow", "break"}
_PHRASE_END = re.compile(r"[,;:()—]|--|\Z")
_MAX_WORDS_BEFORE = re.compile(r"(?:[\w'’-]+,?\s+){0,5}")  # "less than two days after"


def connective_links(structure: Structure) -> Iterator[Link]:
    for sentence in structure.by_sentence:
        for match in _CONNECTIVE.finditer(structure.text, *structure.sentences[sentence]):
            yield from _phrase_links(structure, sentence, match)
    for i in range(len(structure.events)):
        yield from _verb_links(structure, i)
    for sentence in structure.by_sentence:
        for match in _ADVERB.finditer(structure.text, *structure.sentences[sentence]):
            yield from _adverb_links(structure, sentence, match)


def _phrase_links(structure: Structure, sentence: int, match: re.Match[str]) -> Iterator[Link]:
    events, word = structure.events, match[0].lower()
    hosts, end = _hosts(structure, sentence, match)
    dependents = structure.heads((match.end(), end))
    if not hosts or not dependents or (word == "once" and events[dependents[0]].pos == "noun"):
        return
    if word == "once" and events[dependents[0]].start - match.end() <= 1:
        return  # "he once lived there"
    if word == "after" and structure.text[: match.start()][-8:].endswith(
        ("named ", "looked ", "look ", "ran ")
    ):
        return
    reason = Reason("cause" if match.lastgroup == "cause" else "connective", (match.span(),))
    for host in hosts:
        for dependent in dependents:
            is_after = _is_after(match, events[dependent], events[host], structure.text)
            overlaps = match.lastgroup == "meanwhile"
            for subject in _with_subject(structure, host):
                yield Link(dependent, subject, is_after, reason, overlaps)


def _is_after(match: re.Match[str], dependent: Event, host: Event, text: str) -> bool:
    """Whether the event after a connective comes after the one that the phrase belongs to."""
    if match.lastgroup == "later":
        is_negated = host.negated or text.endswith(("not ", "Not "), 0, match.start())
        return not (is_negated and (match[0].lower() in ("until", "till") or not host.negated))
    if match.lastgroup == "when":
        is_background = (
            is_past_perfect(host) or host.aspect == "progressive" or host.factuality == "state"
        )
        is_sequel = text.endswith(", ", 0, match.start()) and host.start < dependent.start
        return (is_background or is_sequel) and not is_past_perfect(dependent)
    if match.lastgroup == "cause":
        return dependent.factuality in ("future", "modal")
    return False


def _hosts(structure: Structure, sentence: int, match: re.Match[str]) -> tuple[list[int], int]:
    """The events that a connective's phrase belongs to, and where the phrase ends."""
    text, events, members = structure.text, structure.events, structure.in_sentence(sentence)
    start, end = match.span()
    holding = [
        (a, i)
        for i in members
        for a in events[i].arguments
        if a.start <= start and end < a.end and a.role.startswith("ARGM")
        if _MAX_WORDS_BEFORE.fullmatch(text, a.start, start)
        and not structure.within((a.start, start))
    ]
    if holding:
        return [i for _, i in holding], holding[-1][0].end
    sentence_end = structure.sentences[sentence][1]
    stop = _PHRASE_END.search(text, end, sentence_end)
    phrase_end = stop.start() if stop else sentence_end
    earlier = [i for i in members if events[i].end <= start]
    verbs = [i for i in earlier if events[i].pos != "noun"]
    if match[0].lower() == "as" or (match[0].lower() in ("for", "by") and not verbs):
        return [], phrase_end
    opens_clause = re.search(
        r"(?:[;:]|,\s(?:and|but)|\bthat)\s*\Z", text[max(start - 8, 0) : start]
    )
    if earlier and not (opens_clause and structure.within((phrase_end, sentence_end))):
        finite = [i for i in verbs if events[i].tense and not structure.is_relative(i)]
        return (finite or verbs or earlier)[-1:], phrase_end
    if phrase_end == sentence_end:  # "After he ate he left"
        finite = [i for i in structure.within((end, sentence_end)) if events[i].tense]
        return (finite[-1:], events[finite[-1]].start) if finite else ([], phrase_end)
    return structure.heads((phrase_end, sentence_end))[:1], phrase_end


def _with_subject(structure: Structure, verb: int) -> list[int]:
    """A verb, and its subject's event if the verb only says that this happened."""
    event = structure.events[verb]
    if event.lemma not in _HAPPENING_VERBS or event.pos == "noun":
        return [verb]
    return [*_subject_events(structure, verb, falls_back=event.lemma == "come"), verb]


def _subject_events(structure: Structure, verb: int, falls_back: bool) -> list[int]:
    """The event that a verb's subject names. For "this" or "the move" it is the last one told."""
    subject = structure.subject(verb)
    if (events := structure.subject_events(verb)) or not subject:
        return events
    refers_back = re.fullmatch(r"(?i)this|that|it|(?:the|this) (?:move|news|step)", subject.text)
    previous = structure.previous_main.get(verb)
    return [previous] if falls_back and refers_back and previous is not None else []


def _verb_links(structure: Structure, verb: int) -> Iterator[Link]:
    """The links of a verb that itself orders two events: "the vote followed the debate"."""
    event, text = structure.events[verb], structure.text
    particle = "".join(text[event.end : event.end + 8].split()[:1])
    is_later = _SUBJECT_IS_LATER.get(
        f"{event.lemma} {particle}", _SUBJECT_IS_LATER.get(event.lemma or "")
    )
    if (
        is_later is None
        or event.pos == "noun"
        or event.negated
        or event.predicate.lower() == "following"
    ):
        return
    is_later ^= event.voice == "passive" or particle == "by"
    after = [a for a in event.arguments if a.start >= event.end and a.role[3:].isdigit()]
    objects = [i for a in after for i in structure.heads((a.start, a.end))][:1]
    subjects = _subject_events(structure, verb, falls_back=True)
    reason = Reason("connective", (span_of(event),))
    for other in objects:
        for subject in subjects:
            yield Link(other, subject, not is_later, reason)
        if is_later:
            yield Link(other, verb, False, reason)
    if not objects and event.lemma == "follow" and not after:  # "An inquiry followed."
        previous = structure.previous_main.get(verb)
        yield from (
            Link(subject, previous, True, reason)
            for subject in subjects
            if previous is not None and previous != subject
        )


def _adverb_links(structure: Structure, sentence: int, match: re.Match[str]) -> Iterator[Link]:
    events, members = structure.events, structure.in_sentence(sentence)
    holders = [
        i
        for i in members
        for a in events[i].arguments
        if a.role.startswith("ARGM")
        and a.start <= match.start() < a.end
        and not structure.within((a.start, a.end))
    ]
    if not holders and re.search(
        r"(?i)\b(?:the|an?|his|her|its|their)\s\Z",
        structure.text[max(match.start() - 8, 0) : match.start()],
    ):
        return  # "the then president"
    following = [i for i in members if events[i].start > match.start() and structure.is_main(i)]
    for event in (holders or following)[:1]:
        is_main = structure.is_main(event)
        anchor = structure.previous_main.get(event) if is_main else structure.parent.get(event)
        if anchor is not None and not (is_main and structure.is_quoted(match.start())):
            cue: Offsets = match.span()
            yield Link(
                event,
                anchor,
                match.lastgroup != "earlier",
                Reason("adverb", (cue,)),
                match.lastgroup == "meanwhile",
            )
