"""Read a verb's tense, aspect and voice from its auxiliaries and its place in the sentence."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from thenwhat.srl.frames import Frame, Span, Words
from thenwhat.srl.morphology import Form, verb_forms, verb_lemma, word_set
from thenwhat.srl.verb_groups import BE, DO, GET, HAVE, MODALS, VerbGroup, is_core, verb_groups
from thenwhat.types import Aspect, Tense, Voice

_FUTURE = word_set("will shall")
_PROSPECTIVE = word_set("going about gonna")
_NOT_THIRD_PERSON = word_set("i you we they who people police men women children these those")
_DETERMINERS = word_set("the a an his her its their my our your this that these those some of")
# A bare infinitive follows these: "saw him leave".
_TAKE_BARE_INFINITIVE = word_set("let make help see hear watch feel notice bid have dare")
_TAKE_CLAUSES = word_set(
    """say tell think know believe report add claim state announce note find show confirm realize
    realise notice remember explain admit argue suggest hope fear seem mean learn discover hear"""
)
_PRONOUNS = word_set("i you he she it we they")
_SUBORDINATORS = word_set(
    """that when while as after before until till since because if though although once where so
    how what"""
)
_UNSAID_SUBJECT = word_set("thank hope love need beg")  # "Thank you" is no command
_NEGATIVE_OPENINGS = word_set("no nobody nothing none neither nor never")
_NOT_NEGATIVE = word_set("sooner doubt wonder matter less fewer more later only .")


@dataclass(eq=False)
class Clause:
    """A verb group in its sentence, whose `words` are in lower case."""

    words: Words
    group: VerbGroup
    # The smallest argument that holds this verb, and the clause that has that argument.
    enclosing: Span | None = None
    parent: "Clause | None" = None
    first_conjunct: "Clause | None" = None
    is_told_in_past: bool = False  # whether another verb of the sentence is a past tense

    @cached_property
    def auxiliaries(self) -> list[str]:
        return list(self.group.auxiliaries.values())

    @cached_property
    def start(self) -> int:
        """The position of the group's first word."""
        return min([self.group.frame.verb, *self.group.auxiliaries, *self.group.negations])

    @cached_property
    def forms(self) -> Form:
        return verb_forms(self.group.verb)

    @cached_property
    def lemma(self) -> str:
        is_base = self.is_imperative or not (DO | MODALS | {"to"}).isdisjoint(self.auxiliaries[-1:])
        # "The hens lay eggs", but "he lay down".
        return verb_lemma(self.group.verb, is_base or self._is_transitive_lay)

    @property
    def _is_transitive_lay(self) -> bool:
        return self.group.verb == "lay" and self.group.has_object

    @cached_property
    def tense(self) -> Tense | None:
        """None for a modal, an imperative, an infinitive or a participle."""
        if not self.auxiliaries:
            return self._simple_tense()
        first = self.auxiliaries[0]
        if first in _FUTURE:
            return "future"
        if (
            first in MODALS | {"to", "be", "been"}
            or "better" in self.auxiliaries
            or self.is_imperative
        ):
            return None
        forms = verb_forms(first)
        if Form.PAST in forms:
            return "past"
        if not _PROSPECTIVE.isdisjoint(self.auxiliaries) or self.auxiliaries[1:2] == ["to"]:
            return "present" if first in HAVE else "future"
        return None if Form.GERUND in forms else "present"

    def _simple_tense(self) -> Tense | None:
        forms = self.forms
        first = self.first_conjunct
        if (
            first
            and not first.auxiliaries
            and (first.voice == "passive" or not self.is_reduced_passive)
        ):
            return first.tense
        if Form.PRESENT in forms:
            return "present"
        if self.is_imperative or self.is_bare_infinitive or self.is_reduced_passive:
            return None
        if Form.PAST in forms and Form.BASE in forms:  # "put", "found"
            is_past = self.is_told_in_past or self._has_singular_subject
            return (
                "past" if is_past or verb_lemma(self.group.verb) != self.group.verb else "present"
            )
        if Form.PAST in forms:
            return "past"
        return "present" if Form.BASE in forms else None

    @cached_property
    def aspect(self) -> Aspect:
        pairs = list(pairwise([*self.auxiliaries, self.group.verb]))
        is_perfect = any(word in HAVE and after not in ("to", "better") for word, after in pairs)
        is_progressive = any(
            word in BE and Form.GERUND in verb_forms(after) for word, after in pairs[-2:]
        ) and self.auxiliaries[-2:] != ["going", "to"]
        if is_progressive or (not pairs and self.forms == Form.GERUND):
            return "perfect progressive" if is_perfect else "progressive"
        return "perfect" if is_perfect else "simple"

    @cached_property
    def voice(self) -> Voice:
        if self.auxiliaries:
            is_passive = self.auxiliaries[-1] in BE | GET and Form.PARTICIPLE in self.forms
            return "passive" if is_passive and self.group.verb not in ("gone", "come") else "active"
        return "passive" if self.is_reduced_passive or self._is_headline_passive else "active"

    @cached_property
    def is_negated(self) -> bool:
        frame, words = self.group.frame, self.words
        negations = {span.start for span in frame.spans if span.role == "ARGM-NEG"}
        if any(self.negates(i) for i in negations.union(self.group.negations)):
            return True
        openings = (
            span.start
            for span in frame.spans
            if span.end <= frame.verb or (span.role == "ARG1" and span.end - span.start <= 3)
            if span.role != "ARGM-DIS" and (span.role != "ARG1" or span.start < frame.verb + 2)
        )
        has_negative = any(words[i] in _NEGATIVE_OPENINGS and self.negates(i) for i in openings)
        return has_negative and not self._quotes_negative_word

    def negates(self, i: int) -> bool:
        """Whether a negative word negates: it does not in "not only" or "no sooner"."""
        return self.words[i] not in ("no", "not", "n't") or not _NOT_NEGATIVE.intersection(
            word for word in self.words[i + 1 : i + 2] if word != "." or self.words[i] == "no"
        )

    @property
    def _quotes_negative_word(self) -> bool:
        """As in "Nothing happened," she said."""
        return self.lemma in _TAKE_CLAUSES and '"' in self.words

    @cached_property
    def is_imperative(self) -> bool:
        if self.first_conjunct:
            return self.first_conjunct.is_imperative
        if self.auxiliaries not in ([], ["do"]) or Form.BASE not in self.forms:
            return False
        subject = self.group.subject
        if (
            subject and self.words[subject.start] != "please"
        ) or self.group.verb in _UNSAID_SUBJECT:
            return False
        if self.start and self.words[self.start - 1] == '"':
            return True
        is_complement = self.parent and self.parent.group.frame.verb < self.start
        is_past = self.is_told_in_past or verb_lemma(self.group.verb) != self.group.verb
        return not (is_complement or (is_past and Form.PAST in self.forms))

    @cached_property
    def is_bare_infinitive(self) -> bool:
        parent = self.parent
        if not parent or self.auxiliaries or Form.BASE not in self.forms:
            return False
        between = self.words[parent.group.frame.verb : self.start]
        is_governed = bool(between) and parent.lemma in _TAKE_BARE_INFINITIVE
        return is_governed and _SUBORDINATORS.isdisjoint(between)

    @cached_property
    def is_attributive(self) -> bool:
        """Whether it is a participle before its noun: "the broken vase"."""
        verb, spans = self.group.frame.verb, self.group.frame.spans
        if self.auxiliaries or self.group.subject or not self.forms & ~Form.BASE & ~Form.PRESENT:
            return False
        noun_follows = any(is_core(span.role) and span.start == verb + 1 for span in spans)
        if not noun_follows or self.words[verb + 1] in _DETERMINERS or not verb:
            return False
        is_inside = self.enclosing and self.enclosing.start < verb and is_core(self.enclosing.role)
        return self.words[verb - 1] in _DETERMINERS - {"of"} or (
            bool(is_inside) and Form.GERUND not in self.forms
        )

    @cached_property
    def is_reduced_passive(self) -> bool:
        """Whether it is a passive with no auxiliary: "the man arrested on Monday"."""
        group, enclosing = self.group, self.enclosing
        if self.auxiliaries or Form.PARTICIPLE not in self.forms:
            return False
        if not self.forms & (Form.PAST | Form.BASE) or self.is_attributive:
            return True
        roles = {span.role: span for span in group.frame.spans}
        if not group.may_be_passive or any(role.startswith("R-") for role in roles):
            return False
        if "ARG0" in roles:
            return self.words[roles["ARG0"].start] == "by"
        if not (enclosing and self.parent) or group.has_object:
            return False
        if not group.subject or not enclosing.start <= group.subject.start:
            return True
        is_clause = self.parent.lemma in _TAKE_CLAUSES and enclosing.role == "ARG1"
        opening = self.words[enclosing.start : group.subject.start]
        return not is_clause and _SUBORDINATORS.isdisjoint(opening)

    @property
    def _is_headline_passive(self) -> bool:
        """As in "Three killed in crash" or "backup deleted", which end with no full stop."""
        is_bare = self.words[-1] not in (".", "!", "?", '"', ";") and not self.group.has_object
        subject = self.group.subject
        is_terse = subject and self.words[subject.start] not in _DETERMINERS | _PRONOUNS
        return bool(is_bare and is_terse and self.tense == "past" and self.group.may_be_passive)

    @property
    def _has_singular_subject(self) -> bool:
        subject = self.group.subject
        last = self.words[subject.end - 1] if subject else ""
        return last not in _NOT_THIRD_PERSON - {"i", "we", "they"} and not last.endswith("s")


def clauses_of(words: Words, frames: Sequence[Frame]) -> list[Clause]:
    """The clause of each verb, given a sentence's words in lower case."""
    clauses = [Clause(words, group) for group in verb_groups(words, frames)]
    by_verb = {clause.group.frame.verb: clause for clause in clauses}
    is_past = any(
        Form.PAST in forms and Form.BASE not in forms
        for forms in (verb_forms([*c.auxiliaries, c.group.verb][0]) for c in clauses)
    )
    for clause in clauses:
        clause.is_told_in_past = is_past
        if conjunct := clause.group.first_conjunct:
            clause.first_conjunct = by_verb.get(conjunct.frame.verb)
    enclosing = enclosing_arguments(clauses)
    for verb, clause in by_verb.items():
        if verb in enclosing and not _depends_on(enclosing[verb][1], clause):
            clause.enclosing, clause.parent = enclosing[verb]
    return clauses


def enclosing_arguments(clauses: Sequence[Clause]) -> dict[int, tuple[Span, Clause]]:
    """For each word in an argument: the smallest such argument, and the clause that has it."""
    arguments = [
        (span, clause)
        for clause in clauses
        for span in clause.group.frame.spans
        if span.role != "V"
    ]
    arguments.sort(key=lambda pair: pair[0].start - pair[0].end)
    return {i: (span, clause) for span, clause in arguments for i in range(span.start, span.end)}


def _depends_on(clause: Clause, other: Clause) -> bool:
    """Guards against a cycle, since a tagger can put two verbs in each other's arguments."""
    seen, waiting = set(), [clause]
    while waiting:
        seen.add(current := waiting.pop())
        waiting += (c for c in (current.parent, current.first_conjunct) if c and c not in seen)
    return other in seen
