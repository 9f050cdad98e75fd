"""Timelines from raw text, scored on TimeSET, MATRES, CaTeRS's stories and our short texts."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from operator import itemgetter
from pathlib import Path
from statistics import fmean

from thenwhat.benchmarks import caters, matres, timeset
from thenwhat.benchmarks.base import (
    BenchmarkSpec,
    Dataset,
    SyntheticDataset,
    TableLayout,
    Task,
    mean_of,
)
from thenwhat.examples import AnnotatedText, Row, Story
from thenwhat.models.heuristics import TextOrder
from thenwhat.protocols import Capability
from thenwhat.text import Offsets, clean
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


def _predict(system: Callable[[str], Timeline] | TextOrder, examples: Sequence[Row]) -> list[Row]:
    if isinstance(system, TextOrder):  # it is given the true triggers, so it lacks none
        return [_prediction(example, example["shown"]) for example in examples]
    predictions = []
    for example in examples:
        triggers = ((mark["start"], mark["end"]) for mark in example["marks"])
        predictions.append(_prediction(example, _ranks(triggers, system(example["context"]))))
    return predictions


def _prediction(example: Row, ranks: Sequence[int]) -> Row:
    return {
        "gold": [trigger for pair in example["pairs"] for trigger in pair],
        "predicted": ranks,
        "pairwise_accuracy": _pairwise_accuracy(example["pairs"], ranks),
    }


def _share_found(row: Row) -> float:
    """The share of a document's pairs whose events were both extracted."""
    ranks = [row["predicted"][trigger] for trigger in row["gold"]]
    return fmean(_NOT_FOUND not in pair for pair in zip(ranks[::2], ranks[1::2], strict=True))


TIMELINE = Task(
    "timeline",
    _predict,
    lambda example: _prediction(example, [_NOT_FOUND] * len(example["marks"])),
    {
        "pairwise_accuracy": mean_of(itemgetter("pairwise_accuracy")),
        "pairs_found": mean_of(_share_found),
    },
)


def read_short_texts(split: str) -> list[AnnotatedText]:
    texts = []
    for number, line in enumerate((_SHORT_TEXTS / f"{split}.jsonl").read_bytes().splitlines()):
        record = json.loads(line)
        text, order = record["text"], record["order"]
        spans = {word: next(re.finditer(rf"\b{word}\b", text)).span() for word in order}
        pairs = list(combinations(order, 2))
        texts.append(AnnotatedText.of(f"{split}-{number}", text, spans, pairs))
    return texts


def _stories(texts: Iterable[AnnotatedText]) -> list[Story]:
    return [Story(text.id, clean(text.text), [], annotated=text) for text in texts]


def _timeset(subset: str, split: str) -> Dataset:
    return Dataset(
        f"timelines/{subset}",
        "timeset",
        "timeset",
        partial(timeset.files, split=split),
        lambda folder, *_: _stories(timeset.read_timelines(folder, split)),
    )


def _as_raw_text(
    subset: str, source: Dataset, read: Callable[[Path], list[AnnotatedText]]
) -> Dataset:
    return replace(
        source,
        name=f"timelines/{subset}",
        read=lambda folder, *_: _stories(read(folder)),
        only_when_scored=True,
    )


def _short_texts(subset: str, split: str) -> SyntheticDataset:
    return SyntheticDataset(f"timelines/{subset}", lambda: _stories(read_short_texts(split)))


def _group(
    name: str, title: str, datasets: dict[str, Dataset | SyntheticDataset]
) -> list[BenchmarkSpec]:
    """A spec for each dataset, which are keyed by their headings in the tables that they share."""
    headings = {data.name.partition("/")[2]: heading for heading, data in datasets.items()}
    accuracy = TableLayout(
        title,
        "timelines",
        subsets=tuple(headings),
        metrics=("pairwise_accuracy",),
        caption="Pairwise accuracy from raw text, averaged over documents. A pair that is tied, or "
        "that lacks an event, scores a half. Only text-order is given the true events.",
        headings=headings,
    )
    found = replace(
        accuracy,
        title=f"{title}: pairs found",
        metrics=("pairs_found",),
        caption="The share of a document's pairs whose events were both extracted.",
        is_secondary=True,
        only_systems_in="none",
        controls=("timeline",),
    )
    return [
        BenchmarkSpec(
            data.name, data, TIMELINE, Capability.TIMELINE, tables=(accuracy, found), group=name
        )
        for data in datasets.values()
    ]


_TEST_SETS: dict[str, Dataset | SyntheticDataset] = {
    "TimeSET test": _timeset("timeset", "test"),
    "MATRES platinum": _as_raw_text(
        "matres", matres.DATASET, partial(matres.read_timelines, split="test")
    ),
    "CaTeRS's stories": _as_raw_text("caters", caters.DATASET, caters.read_timelines),
    "Short texts": _short_texts("short", "test"),
}
_DEV_SETS: dict[str, Dataset | SyntheticDataset] = {
    "TimeSET dev": _timeset("timeset_dev", "dev"),
    "TimeBank and AQUAINT": _as_raw_text(
        "matres_dev", matres.DATASET, partial(matres.read_timelines, split="dev")
    ),
    "Short texts": _short_texts("short_dev", "dev"),
}
SPECS = (
    *_group("timelines", "Timelines", _TEST_SETS),
    *_group("timelines-dev", "Timelines, development sets", _DEV_SETS),
)
