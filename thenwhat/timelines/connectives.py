"""Order the events that a connective joins: "after", "until", "then", "followed", "because"."""

import re
from collections.abc import Iterator
from itertools import product

from thenwhat.timelines.links import Link, Reason
from thenwhat.timelines.structure import Structure, is_flashback, is_past_perfect, span_of
from thenwhat.timelines.times.senses import follows_determiner
from thenwhat.types import Event

# Each group is named for when the phrase after the connective happens, seen from the other event.
_CONNECTIVE = re.compile(
    r"""\b(?:
      (?P<earlier>after|following|once|since|upon|as\ssoon\sas|the\smoment|having(?=\s\w+(?:ed|en|t)\b)
        |in\sthe\s(?:wake|aftermath)\sof|subsequent\sto|now\sthat)
    | (?P<later>before|until|till|prior\sto|ahead\sof|by\sthe\stime|in\stime\sfor|in\sadvance\sof
        |leading\sup\sto|on\sthe\seve\sof|whereupon)
    | (?P<cause>because|due\sto|owing\sto|thanks\sto|as\sa\sresult\sof
        |in\s(?:response|retaliation)\s(?:to|for)|for(?=\s\w+ing\b))
    | (?P<when>when)
    | (?P<meanwhile>while|whilst|during|amid|as(?=\s(?:s?he|they|I|we|it|the)\b))
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_ADVERB = re.compile(
    r"""\b(?:
      (?P<later>(?<!by\s)(?<!until\s)(?<!since\s)(?<!back\s)then|later|afterwards?|subsequently|thereafter|eventually|finally
        |(?:after|following)\s(?:that|this|which)(?=,|\s(?:s?he|they|I|we|the|it)\b)|(?:soon|shortly)\safter(?=[,.])|next(?=,)|as\sa\sresult(?=,))
    | (?P<earlier>earlier(?!\s(?:this|than))|previously|formerly|originally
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
_MEASURE = re.compile(r"(?:[\w'’-]+,?\s+){0,5}")  # "less than two days after"
_CLAUSE_START = re.compile(r"(?:[;:]|,\s(?:and|but)|\bthat)\s*\Z")
_SECOND_CONNECTIVE = re.compile(
    r"\b(?:and|but)\s(?:only\s|not\s|\w+\s\w+s\s|an?\s\w+\s)?(?:before|after|until)\b"
)
_IDIOM = re.compile(
    r"\b(?:named|look(?:s|ed|ing)?|ran|chased|went|sought)[\s-]after\Z|\bat\sonce\Z"
)
_LANDMARK = re.compile(
    r"\s(?:(?:the|his|her|their|our|my)\s|(?=breakfast|lunch|dinner|supper|school|work))([a-z]+)\b"
    r"(?=\s*[,.;]|\s(?:and|but|s?he|they|I|we|the|[A-Z]\w+)\b)"
)
_MAX_EVENTS_TO_A_LANDMARK = 30


def connective_links(structure: Structure) -> Iterator[Link]:
    """The links in order of strength: phrases, then verbs, then adverbs."""
    text, spans = structure.text, [structure.sentences[i] for i in structure.by_sentence]
    matches = [match for span in spans for match in _CONNECTIVE.finditer(text, *span)]
    for match in matches:
        yield from _phrase_links(structure, match)
    yield from _landmark_links(structure, matches)
    for i in range(len(structure.events)):
        yield from _verb_links(structure, i)
    for match in (match for span in spans for match in _ADVERB.finditer(text, *span)):
        yield from _adverb_links(structure, match)


def _phrase_links(structure: Structure, match: re.Match[str]) -> Iterator[Link]:
    events, text = structure.events, structure.text
    hosts, end = _hosts(structure, match)
    if second := _SECOND_CONNECTIVE.search(text, match.end(), end):
        end = second.start()
    dependents = structure.heads((match.end(), end))
    if not dependents or _IDIOM.search(text[max(match.start() - 12, 0) : match.end()]):
        return
    first = events[dependents[0]]
    if match[0].lower() == "once" and (first.pos == "noun" or first.start - match.end() <= 1):
        return  # "he once lived there"
    reason = Reason("cause" if match.lastgroup == "cause" else "connective", (match.span(),))
    overlaps = match.lastgroup == "meanwhile"
    # "Since" and "until" name the far end of a span, which says little of when its event is.
    dates_anchor = match.lastgroup in ("when", "earlier") and match[0].lower() != "since"
    for host, dependent in product(hosts, dependents):
        is_after = _is_after(match, events[dependent], events[host], text)
        for anchor in _with_subject(structure, host):
            yield Link(dependent, anchor, is_after, reason, overlaps, dates_anchor)


def _landmark_links(structure: Structure, matches: list[re.Match[str]]) -> Iterator[Link]:
    """What is "before lunch" precedes what was "after lunch", though lunch is no event."""
    told: dict[str, int] = {}  # the last event during or after each landmark
    for match in matches:
        landmark = _LANDMARK.match(structure.text, match.end())
        if not landmark or match[0].lower() not in ("before", "prior to", "during", "after"):
            continue
        for host in _hosts(structure, match)[0][:1]:
            later = told.get(landmark[1])
            if match.lastgroup != "later":
                told[landmark[1]] = host
            elif later is not None and host - later <= _MAX_EVENTS_TO_A_LANDMARK:
                cue = match.start(), landmark.end()
                yield Link(host, later, False, Reason("connective", (cue,)))


def _is_after(match: re.Match[str], dependent: Event, host: Event, text: str) -> bool:
    """Whether the event after a connective comes after the one that the phrase belongs to."""
    if match.lastgroup == "later":
        is_negated = host.negated or text.endswith(("not ", "Not "), 0, match.start())
        return not (is_negated and (match[0].lower() in ("until", "till") or not host.negated))
    if match.lastgroup == "when":
        has_just = any(a.text in ("just", "already", "only") for a in host.arguments)
        is_done = is_past_perfect(host) and (has_just or not is_flashback(host))
        is_background = is_done or host.aspect in ("progressive", "perfect progressive")
        is_sequel = text.endswith(", ", 0, match.start()) and host.start < dependent.start
        return (is_background or is_sequel) and not is_past_perfect(dependent)
    if match.lastgroup == "cause":
        return dependent.factuality in ("future", "modal")
    return False


def _hosts(structure: Structure, match: re.Match[str]) -> tuple[list[int], int]:
    """The events that a connective's phrase belongs to, and where the phrase ends."""
    start, end = match.span()
    holders = [
        (i, argument.end)
        for i in structure.in_sentence(structure.sentence_at(start))
        for argument in structure.events[i].arguments
        if argument.role.startswith("ARGM") and argument.start <= start and end < argument.end
        if _opens_phrase(structure, argument.start, match)
    ]
    if holders:
        return [i for i, _ in holders], holders[-1][1]
    return _hosts_by_punctuation(structure, match)


def _opens_phrase(structure: Structure, start: int, match: re.Match[str]) -> bool:
    """Whether a connective leads the argument that starts here, or its second half."""
    second = _SECOND_CONNECTIVE.search(structure.text, start, match.end())
    if second and second.end() == match.end():
        return True
    is_near = _MEASURE.fullmatch(structure.text, start, match.start())
    return bool(is_near) and not structure.within((start, match.start()))


def _hosts_by_punctuation(structure: Structure, match: re.Match[str]) -> tuple[list[int], int]:
    """The same as `_hosts`, for a phrase that the tagger gave to no event."""
    text, events, (start, end) = structure.text, structure.events, match.span()
    sentence_start, sentence_end = structure.sentences[structure.sentence_at(start)]
    stop = _PHRASE_END.search(text, end, sentence_end)
    phrase_end = stop.start() if stop else sentence_end
    earlier = structure.within((sentence_start, start))
    verbs = [i for i in earlier if events[i].pos != "noun"]
    if match[0].lower() == "as" or (match[0].lower() == "for" and not verbs):
        return [], phrase_end
    following = structure.heads((phrase_end, sentence_end))[:1] if stop else []
    opens_clause = _CLAUSE_START.search(text[max(start - 8, 0) : start])
    if earlier and not (opens_clause and following):
        finite = [i for i in verbs if events[i].tense and not structure.is_relative(i)]
        return (finite or verbs or earlier)[-1:], phrase_end
    finite = [i for i in structure.within((end, sentence_end)) if events[i].tense]
    if not stop and finite:  # "After he ate he left"
        return finite[-1:], events[finite[-1]].start
    return following, phrase_end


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
    event = structure.events[verb]
    particle = "".join(structure.text[event.end : event.end + 8].split()[:1])
    phrasal = f"{event.lemma} {particle}"
    is_later = _SUBJECT_IS_LATER.get(phrasal if phrasal in _SUBJECT_IS_LATER else str(event.lemma))
    is_preposition = event.predicate.lower() == "following"
    if is_later is None or event.pos == "noun" or event.negated or is_preposition:
        return
    is_later ^= event.voice == "passive" or particle == "by"
    after = [a for a in event.arguments if a.start >= event.end and a.role[3:].isdigit()]
    objects = [i for a in after for i in structure.heads((a.start, a.end))][:1]
    subjects = _subject_events(structure, verb, falls_back=True)
    reason = Reason("connective", (span_of(event),))
    for other in objects:
        yield from (Link(other, subject, not is_later, reason) for subject in subjects)
        if is_later:
            yield Link(other, verb, False, reason)
    previous = structure.previous_main.get(verb)
    if event.lemma == "follow" and not after and previous is not None:  # "An inquiry followed."
        yield from (Link(subject, previous, True, reason) for subject in subjects)


def _adverb_links(structure: Structure, match: re.Match[str]) -> Iterator[Link]:
    events, start = structure.events, match.start()
    members = structure.in_sentence(structure.sentence_at(start))
    holders = [
        i
        for i in members
        for a in events[i].arguments
        if a.role.startswith("ARGM") and a.start <= start < a.end
        if not structure.within((a.start, a.end))
    ]
    if not holders and follows_determiner(structure.text, start):
        return  # "the then president"
    following = [i for i in members if events[i].start > start and structure.is_main(i)]
    for event in (holders or following)[:1]:
        is_main = structure.is_main(event)
        anchor = (structure.previous_main if is_main else structure.parent).get(event)
        if anchor is not None and not (is_main and structure.is_quoted(start)):
            reason, is_after = Reason("adverb", (match.span(),)), match.lastgroup != "earlier"
            yield Link(event, anchor, is_after, reason, match.lastgroup == "meanwhile")
