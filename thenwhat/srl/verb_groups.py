"""Find each verb's auxiliaries and negation, and spell out the contractions among them.

PropBank gives "was" and "had" no role, so they are found by walking back from the verb.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from thenwhat.srl.frames import Frame, Span, Words
from thenwhat.srl.morphology import Form, verb_forms, verb_lemma, word_set
from thenwhat.text import FULL_FORMS

BE = word_set("be am is are was were been being")
HAVE = word_set("have has had having")
DO = word_set("do does did")
GET = word_set("get gets got gotten getting")
MODALS = word_set("will shall would should can could may might must ought need dare gonna gotta")
_NEGATIONS = word_set("not n't never")
# Their subject is no agent, and yet they are active: "the ship sank".
_UNACCUSATIVES = word_set(
    """appear arise arrive awake be become begin bleed bloom blow boil break burn burst change close
    collapse come continue crash decline decrease depart die disappear drift drop drown emerge end
    erupt escape exist expire explode fade fail faint fall finish flow freeze go grow hang happen
    improve increase jump land last lie live melt move occur open pass perish recover remain restart
    resume return ring rise roll run seem shrink sink sit slip spread stand start stay stop succeed
    survive time turn vanish wake"""
)
# The forms of the next verb that each auxiliary allows.
_GOVERNS = {
    **dict.fromkeys(BE, Form.PARTICIPLE | Form.GERUND),
    **dict.fromkeys(HAVE | GET, Form.PARTICIPLE),
    **dict.fromkeys(DO | MODALS | {"to", "better"}, Form.BASE),
}
_BEFORE_TO = HAVE | BE | {"going", "about", "got", "used", "ought"}
_MAY_FOLLOW_AN_AUXILIARY = GET | word_set(
    "be been being having have to going about used gonna gotta better"
)
_ADVERBS = word_set(
    """already also just still even ever always often then now soon again all both each once long
    yet since later first almost quite rather well thus therefore sometimes indeed neither"""
)
_CONJUNCTIONS = word_set("and or nor but , &")
_FORESEEING = word_set("said promised hoped thought knew")
_PLURAL_PRONOUNS = word_set("we you they")
_MAX_CONJUNCTS = 8  # how many verbs back to look for one that is joined by "and"
_MAX_DISTANCE = 40  # in words, from a verb back to its first auxiliary


@dataclass
class VerbGroup:
    """A verb with the auxiliaries that belong to it: "may not have been seen"."""

    frame: Frame
    verb: str  # in lower case, and in full if it is a contraction
    auxiliaries: dict[int, str] = field(default_factory=dict)  # by position, in surface order
    negations: list[int] = field(default_factory=list)
    is_inverted: bool = False  # an auxiliary stands before the subject
    first_conjunct: "VerbGroup | None" = None  # "ate", for "left" in "he ate and left"

    @property
    def subject(self) -> Span | None:
        """The last core argument before the verb."""
        before = [s for s in self.frame.spans if s.end <= self.frame.verb and is_core(s.role)]
        return before[-1] if before else None

    @property
    def has_object(self) -> bool:
        return any(s.role == "ARG1" and s.start > self.frame.verb for s in self.frame.spans)

    @property
    def may_be_passive(self) -> bool:
        """Whether the roles allow it: an agent after the verb, or a subject that is no agent."""
        agents = [span for span in self.frame.spans if span.role == "ARG0"]
        if Form.PARTICIPLE not in verb_forms(self.verb) or self.verb == "got":
            return False
        if agents:
            return agents[0].start > self.frame.verb
        return verb_lemma(self.verb) not in _UNACCUSATIVES


def is_core(role: str) -> bool:
    return role.startswith("ARG") and role[3:].isdigit()


def verb_groups(words: Words, frames: Sequence[Frame]) -> list[VerbGroup]:
    """The group of each verb, given a sentence's words in lower case.

    A frame whose verb turns out to be another's auxiliary, as in "he got arrested", has none.
    """
    by_position = {frame.verb: frame for frame in frames}
    groups: list[VerbGroup] = []
    for frame in frames:
        group = VerbGroup(frame, _spelt_out_verb(words, frame.verb))
        _walk_back(group, words, by_position)
        group.negations = _negations(group, words)
        if not group.auxiliaries:
            _share_auxiliaries(group, words, groups[-_MAX_CONJUNCTS:])
        groups.append(group)
    auxiliaries = {position for group in groups for position in group.auxiliaries}
    return [group for group in groups if group.frame.verb not in auxiliaries]


def _walk_back(group: VerbGroup, words: Words, frames: dict[int, Frame]) -> None:
    """Collect auxiliaries for as long as each allows the form of the verb after it."""
    frame, following = group.frame, group.verb
    span_at = {i: span for span in frame.spans for i in range(span.start, span.end)}
    crossed_subject = False
    for i in range(frame.verb - 1, max(frame.verb - _MAX_DISTANCE, 0) - 1, -1):
        span, word = span_at.get(i), _full_form(words, i, following, group)
        is_argument = span is not None and is_core(span.role)
        # The "has" of "the dog that has fleas" belongs to another verb.
        is_taken = span and is_argument and span.end - span.start > 1 and word != "to"
        if (
            not is_taken
            and _governs(word, following)
            and _is_free(word, frames.get(i), group, words)
        ):
            group.auxiliaries = {i: word} | group.auxiliaries
            group.is_inverted, following = crossed_subject, word
            if word not in _MAY_FOLLOW_AN_AUXILIARY:
                break
        elif is_argument and following != "to":
            crossed_subject = True
        elif is_argument or not (span or _is_adverb(word) or _is_aside(words, i, span_at)):
            break


def _negations(group: VerbGroup, words: Words) -> list[int]:
    """Those among the auxiliaries, and just before them: "never having eaten", "without paying"."""
    start = min(group.auxiliaries, default=group.frame.verb)
    is_gerund = Form.GERUND in verb_forms(words[start])
    while start and _is_adverb(words[start - 1]):
        start -= 1
    if start and is_gerund and words[start - 1] == "without":
        return [start - 1]
    arguments = [span for span in group.frame.spans if is_core(span.role)]
    return [
        i
        for i in range(start, group.frame.verb)
        if words[i] in _NEGATIONS and not any(span.start <= i < span.end for span in arguments)
    ]


def _is_adverb(word: str) -> bool:
    return word in _ADVERBS or word in _NEGATIONS or word.endswith("ly")


def _is_aside(words: Words, i: int, span_at: dict[int, Span]) -> bool:
    """A quotation mark, or a comma that sets off a modifier: "had, of course, left"."""
    if words[i] == '"':
        return True
    beside = (span_at.get(i - 1), span_at.get(i + 1))
    return words[i] == "," and any(s and s.role in ("ARGM-DIS", "ARGM-ADV") for s in beside)


def _governs(word: str, following: str) -> bool:
    if following == "to":
        return word in _BEFORE_TO
    if following in ("going", "about", "gonna") and word in BE:
        return True
    if following in ("better", "gotta"):
        return word in HAVE
    return word in _GOVERNS and bool(_GOVERNS[word] & verb_forms(following))


def _is_free(word: str, own_frame: Frame | None, group: VerbGroup, words: Words) -> bool:
    """Whether a word can be an auxiliary. A few can, even though they have a frame of their own."""
    if own_frame is None:
        return True
    before = words[own_frame.verb - 1] if own_frame.verb else ""
    if word == "going" or (word == "used" and before not in BE):
        return True
    if word in GET and own_frame.verb + 1 == group.frame.verb:
        return True
    subject = group.subject
    shares_subject = subject and any(span[1:] == subject[1:] for span in own_frame.spans)
    is_before_verb = subject and subject.end <= own_frame.verb
    return bool(word in BE | GET and shares_subject and is_before_verb and group.may_be_passive)


def _full_form(words: Words, i: int, following: str, group: VerbGroup) -> str:
    """Spell out the word at `i`, were it an auxiliary of the verb `following`."""
    word = words[i]
    if word not in FULL_FORMS:
        return word
    forms = verb_forms(following)
    if word == "'d":
        return _had_or_would(words, i, following)
    if word in ("'s", "ai"):
        if word == "'s" and i and words[i - 1] == "let":
            return "us"
        is_passive = following == group.verb and group.may_be_passive and following != "been"
        is_perfect = Form.PARTICIPLE in forms and not is_passive
        if word == "'s":
            return "has" if is_perfect else "is"
        be = _present_of_be(words, i)
        return be if not is_perfect else "has" if be == "is" else "have"
    return FULL_FORMS[word][0]


def _had_or_would(words: Words, i: int, following: str) -> str:
    """What "'d" stands for. In "he'd come" the verb does not tell, and the words around it must."""
    forms, before = verb_forms(following), words[max(i - 3, 0) : i]
    if Form.BASE not in forms or following == "better":
        return "had"
    if before and before[-1] in ("where", "how", "why", "when"):
        return "did"
    if Form.PARTICIPLE not in forms:
        return "would"
    is_consequence = "if" in words[max(i - _MAX_DISTANCE, 0) : i + _MAX_DISTANCE]
    is_foreseen = not _FORESEEING.isdisjoint(before)
    return "would" if (is_consequence or is_foreseen) and "if" not in before else "had"


def _spelt_out_verb(words: Words, i: int) -> str:
    if words[i] == "ai":
        return _present_of_be(words, i)
    return "had" if words[i] == "'d" else FULL_FORMS.get(words[i], (words[i],))[0]


def _present_of_be(words: Words, i: int) -> str:
    """What "ain't" stands for, by the word before it, or after it in a question."""
    subject = words[i - 1] if i and words[i - 1].isalpha() else "".join(words[i + 2 : i + 3])
    return "am" if subject == "i" else "are" if subject in _PLURAL_PRONOUNS else "is"


def _share_auxiliaries(group: VerbGroup, words: Words, earlier: Sequence[VerbGroup]) -> None:
    """In "was arrested and charged", the second verb has the auxiliary of the first."""
    i = group.frame.verb - 1
    while i > 0 and _is_adverb(words[i]):
        i -= 1
    if i < 0 or words[i] not in _CONJUNCTIONS:
        return
    subject, forms = group.subject, verb_forms(group.verb)
    for other in reversed(earlier):
        same_subject = (other.subject and other.subject[1:]) == (subject and subject[1:])
        shared_forms = forms & verb_forms(other.verb)
        if same_subject and shared_forms and not _encloses(other, group):
            break
    else:
        return
    group.first_conjunct = other.first_conjunct or other
    last = next(reversed(other.auxiliaries.values()), None)
    if last is None or not _GOVERNS[last] & forms:
        return
    if last in BE | GET and Form.GERUND not in forms and not group.may_be_passive:
        return  # "was arrested and confessed"
    if other.negations and not group.negations:
        if words[i] == "but" or (words[i] == "and" and Form.PAST in forms and last not in DO):
            return  # "had not eaten and felt faint"
        group.negations = other.negations
    group.auxiliaries, group.is_inverted = other.auxiliaries, other.is_inverted


def _encloses(outer: VerbGroup, inner: VerbGroup) -> bool:
    return any(span.start <= inner.frame.verb < span.end for span in outer.frame.spans)
