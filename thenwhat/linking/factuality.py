"""Which events the text does not say happened: the negated, the modal and the hypothetical."""

import re
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa

_Event = dict[str, Any]
_LONGEST_LEAD = 200  # characters, which bounds the work of the patterns


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE | re.VERBOSE)


# This matches an argument that stands before its verb.
_NOBODY = _pattern(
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
_IMPLIES_ITS_INFINITIVE = _pattern(
    r"""beg[aiu]n\w* | (start|commenc|manag|contriv|continu|proceed|happen|chanc|hasten|ventur
    |help|forc|oblig|compell?|caus|surpris|astonish|amaz|delight|pleas)(e|es|s|ed|ing)?
    | glad | used"""
)
_ONLY_IN_THE_MIND = _pattern(
    r"""(hop|wish|want|fear|imagin|pretend|suppos|dream|expect|intend|plann?|promis|threaten
    |fanci|doubt|suggest|propos|consider|avoid|prevent|refus)(e|es|s|ed|ing)?"""
)
_CAUSING = _pattern(r"lets? | makes? | made | allow\w* | permit\w*")
_PERCEIVING = {"see", "hear", "feel", "smell"}


def doubts(events: pa.Table) -> list[str | None]:
    """For each event, why it may not have happened, or None."""
    rows = (row for batch in events.to_batches(10_000) for row in batch.to_pylist())
    sentences = (list(group) for _, group in groupby(rows, itemgetter("doc_id", "sentence")))
    return [_doubt(event, sentence) for sentence in sentences for event in sentence]


def _doubt(event: _Event, sentence: Sequence[_Event]) -> str | None:
    if doubt := _own_doubt(event):
        return doubt
    for outer in sentence:
        for argument in outer["arguments"]:
            if argument["start"] <= event["start"] < argument["end"] and (
                doubt := _doubt_within(event, argument, outer)
            ):
                return doubt
    return None


def _own_doubt(event: _Event) -> str | None:
    by_role = {argument["role"]: argument["text"].lower() for argument in event["arguments"]}
    before = [one["text"] for one in event["arguments"] if one["start"] < event["start"]]
    if "ARGM-NEG" in by_role or any(map(_NOBODY.match, before)):
        return "negated"
    # Whoever could hear something did hear it.
    perceived = by_role.get("ARGM-MOD") == "could" and event["predicate"] in _PERCEIVING
    return "modal" if "ARGM-MOD" in by_role and not perceived else None


def _doubt_within(event: _Event, argument: dict[str, Any], outer: _Event) -> str | None:
    """An event's own arguments lack its "if" or "to", but an argument around it has them."""
    reach = event["end"] - argument["start"]
    lead = argument["text"][:reach].rpartition(event["predicate"])[0][-_LONGEST_LEAD:]
    if _DENIAL.search(lead):
        return "negated"
    if _CONDITION.search(lead):
        return "hypothetical"
    if argument["role"] == "ARG1" and _ONLY_IN_THE_MIND.fullmatch(outer["predicate"]):
        return "hypothetical"
    if infinitive := _INFINITIVE.search(lead):
        if not _IMPLIES_ITS_INFINITIVE.fullmatch(infinitive["governor"] or outer["predicate"]):
            return "hypothetical"
        return _own_doubt(outer)
    is_caused = argument["role"] == "ARG1" and _CAUSING.fullmatch(outer["predicate"])
    return _own_doubt(outer) if is_caused else None
