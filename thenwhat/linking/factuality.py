"""Label the events that the text does not say happened: negated, modal or hypothetical."""

import re
from collections.abc import Sequence
from typing import Literal

from thenwhat.linking.rows import ArgumentRow, EventRow, enclosing_arguments, text_before_verb

Label = Literal["negated", "modal", "hypothetical"]
_MAX_PREFIX_CHARS = 200  # bounds the work of the patterns


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE | re.VERBOSE)


# This matches an argument that stands before its verb.
_NEGATIVE_ARGUMENT = _pattern(
    r"""(no|nobody|nothing|none|neither|nor|never|not\ a|not\ one)\b(?!\ sooner|\ doubt)
    | (almost|nearly)$"""
)
# These match the words of a clause up to its verb.
_DENIAL = _pattern(r"\b(without|instead\ of|rather\ than)\ (\w+ly\ |even\ |being\ |having\ )?$")
_CONDITION = _pattern(r"\b(if|unless|whether|lest|as\ though|in\ case)\b[^,;]*$")
_INFINITIVE = _pattern(
    r"""\b(?P<governor>\w*)(\ (me|him|her|it|us|them))?\ ?\bto[ ]
    ( (be | have | have\ been | \w+ly)\  | \w+\b[^,;]*\b(and|or)\ (then\ )? )?$"""
)
# What one began or managed to do, one did.
_IMPLICATIVE = _pattern(
    r"""beg[aiu]n\w* | (start|commenc|manag|contriv|continu|proceed|happen|chanc|hasten|ventur
    |help|forc|oblig|compell?|caus|surpris|astonish|amaz|delight|pleas)(e|es|s|ed|ing)?
    | glad | used"""
)
_NON_FACTIVE = _pattern(
    r"""(hop|wish|want|fear|imagin|pretend|suppos|dream|expect|intend|plann?|promis|threaten
    |fanci|doubt|suggest|propos|consider|avoid|prevent|refus)(e|es|s|ed|ing)?"""
)
_CAUSATIVE = _pattern(r"lets? | makes? | made | allow\w* | permit\w*")
_PERCEPTION_VERBS = {"see", "hear", "feel", "smell"}


def label(event: EventRow, sentence: Sequence[EventRow]) -> Label | None:
    """Why an event may not have happened, or None if the text says that it did."""
    if by_arguments := _label_by_arguments(event):
        return by_arguments
    for outer, argument in enclosing_arguments(event, sentence):
        if by_context := _label_by_context(event, argument, outer):
            return by_context
    return None


def _label_by_arguments(event: EventRow) -> Label | None:
    arguments = event["arguments"]
    by_role = {argument["role"]: argument["text"].lower() for argument in arguments}
    preceding = (argument["text"] for argument in arguments if argument["start"] < event["start"])
    if "ARGM-NEG" in by_role or any(_NEGATIVE_ARGUMENT.match(text) for text in preceding):
        return "negated"
    # Whoever could hear something did hear it.
    perceived = by_role.get("ARGM-MOD") == "could" and event["predicate"] in _PERCEPTION_VERBS
    return "modal" if "ARGM-MOD" in by_role and not perceived else None


def _label_by_context(event: EventRow, argument: ArgumentRow, outer: EventRow) -> Label | None:
    """Read the "if" or "to" that an event's own arguments lack from an argument around it."""
    prefix = text_before_verb(event, argument)[-_MAX_PREFIX_CHARS:]
    if _DENIAL.search(prefix):
        return "negated"
    if _CONDITION.search(prefix):
        return "hypothetical"
    if argument["role"] == "ARG1" and _NON_FACTIVE.fullmatch(outer["predicate"]):
        return "hypothetical"
    if infinitive := _INFINITIVE.search(prefix):
        if not _IMPLICATIVE.fullmatch(infinitive["governor"] or outer["predicate"]):
            return "hypothetical"
        return _label_by_arguments(outer)
    is_caused = argument["role"] == "ARG1" and _CAUSATIVE.fullmatch(outer["predicate"])
    return _label_by_arguments(outer) if is_caused else None
