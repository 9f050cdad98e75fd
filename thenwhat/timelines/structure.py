"""How a narrative's events hang together: which holds which, and which are quoted or reported."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator

from thenwhat.srl.morphology import word_set
from thenwhat.text import BLANK_LINES, Offsets
from thenwhat.timelines.types import Narrative
from thenwhat.types import Argument, Event

REPORTING_VERBS = word_set(
    """say tell report add state announce note confirm explain admit claim deny insist argue warn
    comment declare acknowledge disclose reveal allege testify recall recount stress emphasise
    emphasize assert contend remark reply respond write tweet estimate predict indicate suggest
    describe quote cite promise"""
)
_QUOTATION = re.compile(
    r"""“[^“”]{1,2000}”|(?<![\w"])"(?=\S)(?:(?!\n\s*\n)[^"]){1,2000}"|``.{1,2000}?''""", re.DOTALL
)
_LINE_ENDS_A_PARAGRAPH = re.compile(r"""[.!?"”]\s*\n""")


class Structure:
    """Events are named by their index in the narrative."""

    def __init__(self, narrative: Narrative) -> None:
        self.text, self.sentences, self.events = narrative
        self.by_sentence: dict[int, list[int]] = defaultdict(list)
        for i, event in enumerate(self.events):
            self.by_sentence[event.sentence].append(i)
        # The event that has each one in its smallest argument, and that argument.
        self.parent: dict[int, int] = {}
        self.slot: dict[int, Argument] = {}
        self.children: dict[int, list[int]] = defaultdict(list)
        for members in self.by_sentence.values():
            self._find_parents(members)
        self._sentence_starts = [start for start, _ in self.sentences]
        self._quotations = [match.span() for match in _QUOTATION.finditer(self.text)]
        breaks = BLANK_LINES if BLANK_LINES.search(self.text.strip()) else _LINE_ENDS_A_PARAGRAPH
        self._paragraph_starts = [match.end() for match in breaks.finditer(self.text)]
        self.previous_main = self._previous_mains()

    def sentence_at(self, offset: int) -> int:
        return max(bisect_right(self._sentence_starts, offset) - 1, 0)

    def paragraph_at(self, offset: int) -> int:
        return bisect_right(self._paragraph_starts, offset)

    def is_quoted(self, offset: int) -> bool:
        i = bisect_right(self._quotations, (offset, offset))
        return i > 0 and offset < self._quotations[i - 1][1]

    def in_sentence(self, sentence: int) -> list[int]:
        return self.by_sentence.get(sentence, [])

    def within(self, span: Offsets) -> list[int]:
        """The events in a part of one sentence."""
        members = self.in_sentence(self.sentence_at(span[0]))
        return [i for i in members if span[0] <= self.events[i].start < span[1]]

    def heads(self, span: Offsets) -> list[int]:
        """The events that a phrase is about: its main verbs, or else its first noun."""
        members = self.within(span)
        top = [i for i in members if self.parent.get(i) not in members]
        verbs = [i for i in top if self.events[i].pos != "noun" and not self.is_relative(i)]
        finite = [i for i in verbs if self.events[i].tense]
        return finite or top[:1]

    def subject_events(self, verb: int) -> list[int]:
        """The event that a verb's subject names, if it names one."""
        subject = self.subject(verb)
        return self.heads((subject.start, subject.end))[:1] if subject else []

    def subject(self, verb: int) -> Argument | None:
        before = core_arguments_before(self.events[verb])
        return before[-1] if before else None

    def describes(self, verb: int, noun: int) -> bool:
        """Whether a verb is in a relative clause on a noun's event."""
        event = self.events[noun]
        is_argument = any(a.start <= event.start < a.end for a in self.events[verb].arguments)
        return event.pos == "noun" and is_argument and self.is_relative(verb)

    def ancestors(self, i: int) -> Iterator[int]:
        while i in self.parent:
            yield (i := self.parent[i])

    def is_report(self, i: int) -> bool:
        event = self.events[i]
        if event.pos == "noun" or event.lemma not in REPORTING_VERBS:
            return False
        has_content = any(map(self.is_reported, self.children[i]))
        return event.lemma in ("say", "tell") or has_content or self._is_attribution(i)

    def is_reported(self, i: int) -> bool:
        """Whether it is the main verb of what someone says."""
        event = self.events[i]
        return (
            i in self.parent
            and event.pos != "noun"
            and self.events[self.parent[i]].lemma in REPORTING_VERBS
            and self.slot[i].role in ("ARG1", "C-ARG1", "ARG2", "ARG3")
            and (event.tense is not None or event.factuality == "modal")
            and not self.is_relative(i)
        )

    def is_relative(self, i: int) -> bool:
        """Whether it is in a relative clause, with a pronoun or without."""
        event = self.events[i]
        if any(argument.role.startswith("R-") for argument in event.arguments):
            return True
        before = core_arguments_before(event)
        if i not in self.parent or not before:
            return False
        is_participle = event.tense is None and event.voice == "passive" and bool(event.happened)
        return len(before) > 1 or (is_participle and before[0].start >= self.slot[i].start)

    def is_main(self, i: int) -> bool:
        """Whether it is on the story's main line: a main verb, or one that a main verb reports."""
        if self.events[i].pos == "noun":
            return all(
                self.events[j].pos == "noun" for j in self.in_sentence(self.events[i].sentence)
            )
        if i not in self.parent:
            return not self.is_relative(i)
        return self.is_reported(i) and self.is_main(self.parent[i])

    def _is_attribution(self, i: int) -> bool:
        """As in "..., the agency confirmed", which has nothing for an object."""
        event, subject = self.events[i], self.subject(i)
        has_object = any(argument.role in ("ARG1", "ARG2") for argument in event.arguments)
        if event.lemma not in REPORTING_VERBS or has_object or not subject:
            return False
        return "," in self.text[max(subject.start - 3, 0) : subject.start]

    def _find_parents(self, members: list[int]) -> None:
        starts = [self.events[i].start for i in members]
        arguments = [(argument, i) for i in members for argument in self.events[i].arguments]
        for argument, holder in sorted(arguments, key=lambda pair: pair[0].end - pair[0].start):
            for i in members[
                bisect_left(starts, argument.start) : bisect_left(starts, argument.end)
            ]:
                # A tagger can put two verbs in each other's arguments.
                if i not in self.parent and i != holder and i not in self.ancestors(holder):
                    self._adopt(holder, i, argument)
        roots = [i for i in members if i not in self.parent and self.events[i].pos != "noun"]
        if roots and self._is_attribution(report := roots.pop()):
            sentence_start = self.sentences[self.events[report].sentence][0]
            content = Argument("ARG1", "", sentence_start, self.events[report].start)
            for i in roots:
                self._adopt(report, i, content)

    def _adopt(self, parent: int, child: int, argument: Argument) -> None:
        self.parent[child], self.slot[child] = parent, argument
        self.children[parent].append(child)

    def _previous_mains(self) -> dict[int, int]:
        """For each event, the last step of the story before its own clause."""
        previous = {}
        last: int | None = None
        for members in self.by_sentence.values():
            before_sentence = last
            for i in members:
                if (step := last if self.is_main(i) else before_sentence) is not None:
                    previous[i] = step
                if self._is_narrated(i) and not any(map(self._is_narrated, self.children[i])):
                    last = i
        return previous

    def _is_narrated(self, i: int) -> bool:
        return self.is_main(i) and not self.is_quoted(self.events[i].start)


def core_arguments_before(event: Event) -> list[Argument]:
    return [a for a in event.arguments if a.end <= event.start and a.role[3:].isdigit()]


def is_past_perfect(event: Event) -> bool:
    return event.tense == "past" and event.aspect in ("perfect", "perfect progressive")


def is_flashback(event: Event) -> bool:
    """Whether a past perfect looks back from the story, and not from its own "by noon"."""
    if not is_past_perfect(event):
        return False
    for argument in event.arguments:
        opening = argument.text.lower().partition(" ")[0] if argument.role == "ARGM-TMP" else ""
        is_fronted = argument.start < event.start or event.sentence == 0
        if opening in ("by", "barely", "hardly") or (opening == "when" and is_fronted):
            return False
    return True


def is_to_come(event: Event) -> bool:
    return event.tense == "future" or event.factuality == "future"


def span_of(event: Event) -> Offsets:
    return event.start, event.end
