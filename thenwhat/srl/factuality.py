"""Decide whether the text says that an event happened, and if not, why not."""

from itertools import takewhile

from thenwhat.srl.clauses import Clause
from thenwhat.srl.frames import Span, Words
from thenwhat.srl.morphology import Form, word_set
from thenwhat.srl.verb_groups import MODALS
from thenwhat.types import FACTUAL, Factuality

_MAX_WORDS = 60  # bounds the work in a text without punctuation
_MAX_MODIFIERS = 3  # a noun that stands later in an argument is not its head
_CONDITIONS = word_set("if unless whether lest suppose supposing")
_TWO_WORD_CONDITIONS = {("as", "though"), ("in", "case"), ("provided", "that"), ("so", "that")}
_INVERTED_CONDITIONS = word_set("had were should")
_QUESTION_WORDS = word_set("who what which whose how")
_COMPLEMENTIZERS = word_set('that for from " him her me us them it you')
_REPORTING = word_set("say tell add claim state announce report confirm warn deny")
_CLAUSE_ENDS = word_set(', ; : " -- ( )')
_STATEMENT_ENDS = word_set('! . ; "')
_PERCEPTIONS = word_set("see hear feel smell")
# What one began or managed to do, one did.
_IMPLICATIVES = word_set(
    """begin start commence manage contrive continue proceed happen chance hasten venture help force
    oblige compel cause surprise astonish amaze delight please let make see hear watch feel notice
    keep stop finish get come turn go return seem appear"""
)
_IMPLICATIVE_ADJECTIVES = word_set("glad happy able sorry surprised first last")
# What one failed to do, one did not.
_PREVENTIONS = word_set("avoid avert prevent cancel")
_NEGATIVE_IMPLICATIVES = _PREVENTIONS | word_set("fail forget refuse neglect decline")
_NON_FACTIVES = word_set(
    """hope wish want fear imagine pretend suppose dream expect intend plan promise threaten fancy
    doubt suggest propose consider recommend demand request urge ask wonder need require try attempt
    seek await deny predict guess assume"""
)
_TAKE_WHETHER = word_set("ask wonder doubt check see know")
_FACTIVES = word_set("know realize realise remember forget regret notice understand mention tell")
_STATIVES = word_set(
    """be have seem know believe want need like love hate own belong contain include consist mean
    exist remain resemble depend lack involve matter cost suppose wish hope prefer live wear possess
    deserve require concern represent tend care mind understand suit intend expect consider regard
    enjoy enable pervade adorn border constitute comprise"""
)
# "Stood up" and "was held" are no states.
_STATIVES_IF_ACTIVE = word_set(
    "lie stand hold keep bear hang stay surround cover face occupy feel cling"
)
_HABITUAL_ADVERBS = word_set(
    "always usually often sometimes generally frequently seldom rarely occasionally every whenever"
)


def factuality(clause: Clause) -> Factuality:
    """How the text presents a verb's event."""
    if _is_question(clause):
        return "question"
    if _is_condition(clause):
        return "hypothetical"
    if clause.is_negated or _nearly_happened(clause):
        return "negated"
    return _by_mood(clause) or _by_parent(clause) or _kind_of_fact(clause)


def noun_factuality(words: Words, noun: int, enclosing: tuple[Span, Clause] | None) -> Factuality:
    """A noun's event is taken to have happened, unless its determiner or its verb denies it."""
    before = words[max(noun - _MAX_MODIFIERS, 0) : noun]
    if {"no", "without"} & {*before[-2:]}:
        return "negated"
    if {"possible", "potential", "any", "proposed", "planned"} & {*before}:
        return "hypothetical"
    if {"upcoming", "next", "future", "forthcoming"} & {*before}:
        return "future"
    if not enclosing:
        return "actual"
    span, clause = enclosing
    if span.role not in ("ARG1", "ARGM-PRR") or noun - span.start > _MAX_MODIFIERS:
        return "actual"
    if clause.lemma in _PREVENTIONS:
        return "negated"
    if clause.lemma in _NON_FACTIVES and words[span.start] != "the":
        return "hypothetical"
    # "Nobody saw the crash" takes the crash for granted, and "there was not a crash" does not.
    is_definite = words[span.start] in ("the", "his", "her", "their", "its", "this", "that")
    outer = factuality(clause)
    is_scheduled = outer == "future" and span.start < clause.start  # "the trial will begin"
    return outer if is_scheduled or not (is_definite or outer in FACTUAL) else "actual"


def _is_question(clause: Clause) -> bool:
    if clause.first_conjunct:
        return _is_question(clause.first_conjunct)
    words, verb = clause.words, clause.group.frame.verb
    rest = list(
        takewhile(lambda word: word not in _STATEMENT_ENDS, words[verb : verb + _MAX_WORDS])
    )
    if clause.group.is_inverted:
        is_first = clause.start == 0 and clause.auxiliaries[0] not in _INVERTED_CONDITIONS
        return "?" in rest or is_first
    if "?" not in rest:
        return False
    # A question takes for granted what its relative and temporal clauses say.
    if clause.enclosing and not _is_quoted(clause):
        return False
    subject = clause.group.subject
    is_asking = not subject or words[subject.start] in _QUESTION_WORDS
    return is_asking or _CLAUSE_ENDS.isdisjoint(rest[: rest.index("?")])


def _is_quoted(clause: Clause) -> bool:
    """Whether it is the main clause of direct speech."""
    start = clause.enclosing.start if clause.enclosing else 0
    return '"' in clause.words[max(start - 1, 0) : start + 1] and not _is_relative(clause)


def _is_relative(clause: Clause) -> bool:
    return any(span.role.startswith("R-") for span in clause.group.frame.spans)


def _is_condition(clause: Clause) -> bool:
    """Whether the clause is the condition, or the consequence, of an "if"."""
    if clause.first_conjunct:
        return _is_condition(clause.first_conjunct)
    words, opening = clause.words, _opening(clause)
    if _CONDITIONS.intersection(opening[-3:]) or tuple(opening[-2:]) in _TWO_WORD_CONDITIONS:
        return True
    if clause.group.is_inverted and not opening and clause.auxiliaries[0] in _INVERTED_CONDITIONS:
        return clause.start == 0 or bool(clause.parent)  # "had he known"
    has_if = any(words[span.start] in ("if", "unless") for span in clause.group.frame.spans)
    return has_if and clause.tense == "present" and clause.lemma not in _TAKE_WHETHER


def _opening(clause: Clause) -> Words:
    """The words that introduce a clause: from the last punctuation to its subject or verb."""
    subject = clause.group.subject
    lower = clause.enclosing.start if clause.enclosing else 0
    has_own_subject = subject and subject.start >= lower
    end = min(subject.start, clause.start) if subject and has_own_subject else clause.start
    start = end
    while start > max(lower, end - _MAX_WORDS) and clause.words[start - 1] not in _CLAUSE_ENDS:
        start -= 1
    return clause.words[start:end]


def _nearly_happened(clause: Clause) -> bool:
    verb = clause.group.frame.verb
    before = clause.words[max(verb - 2, 0) : verb]
    if clause.tense is None and tuple(before) in (("instead", "of"), ("rather", "than")):
        return True
    return bool(before) and before[-1] in ("almost", "nearly")


def _by_mood(clause: Clause) -> Factuality | None:
    auxiliaries = clause.auxiliaries
    if clause.tense == "future":
        return "future"
    if clause.is_imperative:
        return "command"
    if auxiliaries[:1] == ["could"] and clause.lemma in _PERCEPTIONS and len(auxiliaries) == 1:
        return None  # whoever could hear something did hear it
    if not MODALS.isdisjoint(auxiliaries) or "better" in auxiliaries:
        return "modal"
    if "to" in auxiliaries[1:] and auxiliaries[0] != "used":
        # "He had to leave" says that he left, and "he was going to leave" does not.
        return None if auxiliaries[0] == "had" else "modal"
    return None


def _by_parent(clause: Clause) -> Factuality | None:
    """What the verb around a clause, or the word before it, makes of it."""
    if (first := clause.first_conjunct) and clause.parent in (None, first.parent):
        clause = first
    if not (clause.parent and clause.enclosing):
        return _by_preceding_word(clause)
    outer = factuality(clause.parent)
    inherited = None if outer in FACTUAL else outer
    if _is_complement(clause):
        governor, is_finite = clause.parent.lemma, clause.tense is not None
        if governor in _NEGATIVE_IMPLICATIVES and not is_finite:
            return None if inherited == "negated" else inherited or "negated"
        if governor in _NON_FACTIVES and (governor, clause.forms) != ("try", Form.GERUND):
            return "hypothetical"
        if governor in _IMPLICATIVES and not is_finite:
            return inherited
        if inherited and governor not in _FACTIVES:
            return "question" if inherited == "question" else "hypothetical"
    # "When it rains" and "by walking" are as real as their main clause, unless that is negated.
    is_temporal = clause.enclosing.role == "ARGM-TMP" and clause.tense == "present"
    is_gerund = clause.tense is None and clause.forms == Form.GERUND
    if (is_temporal or is_gerund) and inherited not in (None, "negated"):
        return "future" if inherited == "future" else "hypothetical"
    return _by_preceding_word(clause)


def _is_complement(clause: Clause) -> bool:
    """Whether the clause is the whole of an object, and not just a modifier within it."""
    if not clause.enclosing or clause.enclosing.role not in ("ARG1", "ARG2", "C-ARG1"):
        return False
    is_modifier = _is_relative(clause) or clause.is_attributive or clause.is_reduced_passive
    return not is_modifier and _COMPLEMENTIZERS.issuperset(_opening(clause))


def _by_preceding_word(clause: Clause) -> Factuality | None:
    """An infinitive is only meant or wished, as is what follows "of": "accused of stealing"."""
    preceding = clause.words[clause.start - 1] if clause.start else ""
    if clause.auxiliaries[:1] == ["to"]:
        return None if preceding in _IMPLICATIVE_ADJECTIVES else "hypothetical"
    is_proven = not {"guilty", "convicted"}.isdisjoint(clause.words[: clause.start][-2:])
    is_gerund = clause.tense is None and clause.forms == Form.GERUND and not clause.is_attributive
    return "hypothetical" if preceding == "of" and is_gerund and not is_proven else None


def _kind_of_fact(clause: Clause) -> Factuality:
    """Tell a single occurrence from a state and from a habit."""
    times = [span for span in clause.group.frame.spans if span.role == "ARGM-TMP"]
    if clause.is_attributive or _is_stative(clause):
        return "state"
    if clause.is_reduced_passive and clause.parent and not times:
        return "state"
    is_repeated = any(clause.words[span.start] in _HABITUAL_ADVERBS for span in times)
    if is_repeated or "used" in clause.auxiliaries or _is_generic(clause):
        return "habitual"
    return "actual"


def _is_generic(clause: Clause) -> bool:
    """The simple present says what is always so, except in a headline, a report or a narrative."""
    if (clause.tense, clause.aspect) != ("present", "simple") or clause.lemma in _REPORTING:
        return False
    is_headline = clause.words[-1][-1].isalnum()
    is_narrated = Form.PRESENT in clause.forms and not (clause.parent or clause.is_told_in_past)
    return not (is_headline or is_narrated)


def _is_stative(clause: Clause) -> bool:
    frame = clause.group.frame
    if clause.lemma == "appear":  # "appeared to sleep", but "appeared in court"
        return "to" in clause.words[frame.verb + 1 : frame.verb + 2]
    if clause.lemma in _STATIVES_IF_ACTIVE:
        has_particle = any(
            span.role in ("C-V", "ARGM-DIR") or (span.role == "V" and span.end - span.start > 1)
            for span in frame.spans
        )
        return clause.voice == "active" and not has_particle
    return clause.lemma in _STATIVES
