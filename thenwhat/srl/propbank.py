"""Read gold PropBank spans from CoNLL-2012 columns, and score span F1 against them."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from thenwhat.errors import InputError
from thenwhat.srl.frames import Frame, Labelled, Span, WordKind

_WORD, _POS, _LEMMA, _FRAMESET, _FIRST_ROLES = 3, 4, 6, 7, 11
_AUXILIARIES = {("be", "03"), ("have", "01"), ("have", "02"), ("do", "01")}


def read_propbank(path: Path, nouns: bool = False) -> list[Labelled]:
    """Read each sentence with the frames of its verbs, and if asked, of its nouns too."""
    if not path.is_file():
        raise InputError(f"There is no PropBank file at {path}.")
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    rows = (line.split() for line in lines if not line.startswith("#"))
    try:
        return [
            _sentence(list(group), nouns)
            for is_sentence, group in groupby(rows, key=bool)
            if is_sentence
        ]
    except IndexError:
        raise InputError(f"{path} does not have the CoNLL-2012 columns.") from None


def span_scores(
    gold: Sequence[Sequence[Frame]], predicted: Sequence[Sequence[Frame]]
) -> dict[str, float]:
    """Precision, recall and F1 of exact (verb, role, span) matches, 0 to 100, `V` excluded."""
    gold_spans, predicted_spans = _arguments(gold), _arguments(predicted)
    correct = 100 * len(gold_spans & predicted_spans)
    return {
        "precision": correct / max(len(predicted_spans), 1),
        "recall": correct / max(len(gold_spans), 1),
        "f1": 2 * correct / max(len(gold_spans) + len(predicted_spans), 1),
    }


def _sentence(rows: list[list[str]], nouns: bool) -> Labelled:
    kinds: list[int] = [_kind(row, nouns) for row in rows]
    predicates = [position for position, row in enumerate(rows) if row[_FRAMESET] != "-"]
    frames = [
        Frame(
            position,
            _spans([row[column] for row in rows]),
            is_noun=kinds[position] is WordKind.NOUN,
        )
        for column, position in enumerate(predicates, start=_FIRST_ROLES)
        if kinds[position] in (WordKind.VERB, WordKind.NOUN)
    ]
    return Labelled([row[_WORD] for row in rows], kinds, frames)


def _kind(row: list[str], nouns: bool) -> WordKind:
    if row[_POS] == "RP":
        return WordKind.PARTICLE
    if nouns and row[_POS].startswith("NN") and row[_FRAMESET] != "-":
        return WordKind.NOUN
    if not row[_POS].startswith("VB") or row[_FRAMESET] == "-":
        return WordKind.OTHER
    return WordKind.AUXILIARY if (row[_LEMMA], row[_FRAMESET]) in _AUXILIARIES else WordKind.VERB


def _spans(brackets: list[str]) -> tuple[Span, ...]:
    spans = []
    role, start = "", 0
    for position, cell in enumerate(brackets):
        if cell.startswith("("):
            role, start = cell.strip("(*)"), position
        if cell.endswith(")"):
            spans.append(Span(role, start, position + 1))
    return tuple(spans)


def _arguments(sentences: Sequence[Sequence[Frame]]) -> set[tuple[int, int, Span]]:
    return {
        (number, frame.verb, span)
        for number, frames in enumerate(sentences)
        for frame in frames
        for span in frame.spans
        if span.role != "V"
    }
