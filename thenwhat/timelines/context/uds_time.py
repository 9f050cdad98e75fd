"""Read UDS-Time (Vashishtha, Van Durme and White, 2019): crowd-drawn timelines of web text."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from thenwhat.srl import uds
from thenwhat.timelines.context.network import Position
from thenwhat.timelines.context.passages import Judgement, Passage

_PREDICATE = re.compile(r"ewt-([a-z]+)-(\d+)-document-pred-(\d+)")


def read_uds_time(folder: Path, split: str) -> Passage:
    """A split as one passage. No pair crosses from one of its documents to another."""
    sentences = list(uds.read_treebank(folder, split).values())
    documents = uds.read_annotations(folder, "time-relations").values()
    judgements = [
        judgement
        for pairs in documents
        for key, annotation in pairs.items()
        if key.startswith(f"ewt-{split}-")
        for judgement in _judgements(key, annotation["time"])
    ]
    return Passage(sentences, judgements)


def _judgements(key: str, sliders: Mapping[str, Any]) -> Iterator[Judgement]:
    first, second = (
        Position(int(sentence) - 1, int(word) - 1) for _, sentence, word in _PREDICATE.findall(key)
    )
    for annotator, first_start in sliders["rel-start1"]["value"].items():
        second_start = sliders["rel-start2"]["value"][annotator]
        label = 0.5 if first_start == second_start else float(first_start < second_start)
        yield Judgement(first, second, label)
