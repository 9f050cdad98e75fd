"""Score factuality and noun events: `python -m thenwhat.srl.score_events DATA` prints JSON."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import typer

from thenwhat.srl import load_labeller
from thenwhat.srl.extraction import extract_events
from thenwhat.srl.frames import Labeller
from thenwhat.srl.gold_events import GoldText, Split, read_litbank, read_timeset, read_uds
from thenwhat.text import Offsets
from thenwhat.types import Event

Extracted = Sequence[tuple[GoldText, list[Event]]]


def score(labeller: Labeller, data: Path, split: Split) -> dict[str, Any]:
    return {
        "split": split,
        "uds": _uds(extracted(labeller, read_uds(data, split))),
        "litbank": _litbank(extracted(labeller, read_litbank(data, split))),
        "timeset": _timeset(extracted(labeller, read_timeset(data, split))),
    }


def extracted(labeller: Labeller, gold: Sequence[GoldText]) -> Extracted:
    texts = [(text.text, text.sentences) for text in gold]
    return list(zip(gold, extract_events(labeller, texts, nouns=True), strict=True))


def event_at(offsets: Offsets, events: Sequence[Event]) -> Event | None:
    return next((e for e in events if e.start < offsets[1] and offsets[0] < e.end), None)


def _uds(texts: Extracted) -> dict[str, Any]:
    """`happened`, on the annotated predicates that are extracted."""
    pairs = [
        (label, event.happened)
        for gold, events in texts
        for offsets, label in gold.labels.items()
        if (event := event_at(offsets, events))
    ]
    gold_no, predicted_no = (sum(not pair[i] for pair in pairs) for i in (0, 1))
    return {
        "predicates": sum(len(gold.labels) for gold, _ in texts),
        "extracted": len(pairs),
        "accuracy": _percent(sum(label == happened for label, happened in pairs), len(pairs)),
        "accuracy_of_always_yes": _percent(len(pairs) - gold_no, len(pairs)),
        "did_not_happen": _f1(pairs.count((False, False)), predicted_no, gold_no),
    }


def _litbank(texts: Extracted) -> dict[str, Any]:
    """The words whose factuality is `actual`, since LitBank leaves out states and habits."""

    def scores(selected: Extracted) -> dict[str, float]:
        correct = sum(
            event_at(offsets, events) is not None
            for gold, events in selected
            for offsets in gold.labels
        )
        return _f1(correct, sum(len(events) for _, events in selected), gold_count)

    gold_count = sum(len(gold.labels) for gold, _ in texts)
    actual = [(gold, [e for e in events if e.factuality == "actual"]) for gold, events in texts]
    return {
        "events": gold_count,
        "every_verb": scores(_verbs(texts)),
        "actual_verbs": scores(_verbs(actual)),
        "actual_verbs_and_nouns": scores(actual),
    }


def _timeset(texts: Extracted) -> dict[str, Any]:
    """The share of ordered pairs of which both events are extracted."""

    def covered(selected: Extracted) -> float:
        both = sum(
            all(event_at(offsets, events) for offsets in pair)
            for gold, events in selected
            for pair in gold.ordered_pairs
        )
        return _percent(both, pair_count)

    pair_count = sum(len(gold.ordered_pairs) for gold, _ in texts)
    return {"pairs": pair_count, "verbs": covered(_verbs(texts)), "verbs_and_nouns": covered(texts)}


def _verbs(texts: Extracted) -> Extracted:
    return [(gold, [e for e in events if e.pos == "verb"]) for gold, events in texts]


def _f1(correct: int, predicted: int, gold: int) -> dict[str, float]:
    return {
        "precision": _percent(correct, predicted),
        "recall": _percent(correct, gold),
        "f1": _percent(2 * correct, predicted + gold),
    }


def _percent(part: int, whole: int) -> float:
    return round(100 * part / max(whole, 1), 1)


def main(data: Path, split: Split = "test", labeller: str = "tagger") -> None:
    print(json.dumps(score(load_labeller(labeller), data, split), indent=2))


if __name__ == "__main__":
    typer.run(main)
