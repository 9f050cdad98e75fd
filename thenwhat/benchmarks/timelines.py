"""Timelines from raw text, scored on TimeSET, MATRES, CaTeRS's stories and our short texts."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import combinations
from pathlib import Path
from statistics import fmean

from thenwhat.examples import AnnotatedText
from thenwhat.text import Offsets
from thenwhat.timelines.types import Timeline

_SHORT_TEXTS = Path(__file__).with_name("short_texts")
_NOT_FOUND = -1


def score_timeline(gold: AnnotatedText, timeline: Timeline) -> float:
    """One document's pairwise accuracy. A benchmark's score is the mean over its documents."""
    return _pairwise_accuracy(gold.pairs, _ranks(gold.triggers, timeline))


def _ranks(triggers: Iterable[Offsets], timeline: Timeline) -> list[int]:
    """The rank in time of each trigger: that of the first extracted event that overlaps it."""
    entries = sorted(timeline, key=lambda entry: entry.index)
    return [
        next((e.rank for e in entries if start < e.event.end and e.event.start < end), _NOT_FOUND)
        for start, end in triggers
    ]


def _pairwise_accuracy(pairs: Iterable[Sequence[int]], ranks: Sequence[int]) -> float:
    """A pair scores 1 if in order, 0 if reversed, and a half if tied or lacking an event."""
    ranked = ((ranks[earlier], ranks[later]) for earlier, later in pairs)
    return fmean(0.5 if a == b or _NOT_FOUND in (a, b) else float(a < b) for a, b in ranked)


def read_short_texts(split: str) -> list[AnnotatedText]:
    texts = []
    for number, line in enumerate((_SHORT_TEXTS / f"{split}.jsonl").read_bytes().splitlines()):
        record = json.loads(line)
        text, order = record["text"], record["order"]
        spans = {word: next(re.finditer(rf"\b{word}\b", text)).span() for word in order}
        pairs = list(combinations(order, 2))
        texts.append(AnnotatedText.of(f"{split}-{number}", text, spans, pairs))
    return texts
