"""Read the corpora that events are scored on: UDS factuality, LitBank and TimeSET."""

import gzip
import json
import re
from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Literal, NamedTuple

from thenwhat.errors import InputError
from thenwhat.sentences import split_sentences
from thenwhat.text import Offsets

Split = Literal["dev", "test"]


class GoldText(NamedTuple):
    text: str
    sentences: list[Offsets]
    labels: dict[Offsets, bool]  # for each annotated predicate, whether it happened
    ordered_pairs: frozenset[tuple[Offsets, Offsets]] = frozenset()


def read_uds(data: Path, split: Split) -> list[GoldText]:
    """Each sentence of the web treebank. A predicate happened if its factuality is above 0."""
    [labels_file] = _files(data / "uds-time", "factuality.json.gz")
    [treebank] = _files(data / "uds-time", f"ewt-{split}.conllu.gz")
    labels = json.loads(gzip.decompress(labels_file.read_bytes()))["data"]
    texts = []
    for block in gzip.decompress(treebank.read_bytes()).decode().strip().split("\n\n"):
        first, *lines = block.splitlines()
        values = {
            int(node.rpartition("-")[2]) - 1: label["factuality"]["factual"]["value"] > 0
            for node, label in labels.get(first.split()[-1], {}).items()
        }
        words = [line.split("\t")[1] for line in lines if not line.startswith("#")]
        texts.append(_from_words(words, values))
    return texts


def read_litbank(data: Path, split: Split) -> list[GoldText]:
    """Each sentence of every other book, by file name: the first is in dev, the second in test."""
    texts = []
    for path in _files(data / "litbank/events/tsv", "*.tsv")[split == "test" :: 2]:
        for block in filter(str.strip, path.read_text("utf-8").split("\n\n")):
            rows = [line.split("\t") for line in block.splitlines() if line]
            events = {i: True for i, row in enumerate(rows) if row[1] == "EVENT"}
            texts.append(_from_words([row[0] for row in rows], events))
    return texts


def read_timeset(data: Path, split: Split) -> list[GoldText]:
    """Each article with its salient events, and the closure of its `AFTER` links."""
    texts = []
    for path in _files(data / "timeset/brat" / split, "*.ann"):
        text, brat = path.with_suffix(".txt").read_text("utf-8"), path.read_text("utf-8")
        spans = re.findall(r"^(T\d+)\tevent (\d+) (?:\d+;\d+ )*(\d+)", brat, re.MULTILINE)
        offsets = {name: (int(start), int(end)) for name, start, end in spans}
        triggers = re.findall(r"^(E\d+)\tevent:(T\d+)", brat, re.MULTILINE)
        events = {name: offsets[trigger] for name, trigger in triggers}
        links = re.findall(r"\tAFTER Arg1:(E\d+) Arg2:(E\d+)", brat)
        pairs = _closure((events[first], events[second]) for first, second in links)
        labels = dict.fromkeys(events.values(), True)
        texts.append(GoldText(text, split_sentences(text), labels, pairs))
    return texts


def _files(folder: Path, pattern: str) -> list[Path]:
    if not (paths := sorted(folder.glob(pattern))):
        raise InputError(f"{folder} has no {pattern}.")
    return paths


def _from_words(words: Sequence[str], labels: dict[int, bool]) -> GoldText:
    starts = list(accumulate((len(word) + 1 for word in words), initial=0))
    text = " ".join(words)
    by_offsets = {(starts[i], starts[i + 1] - 1): label for i, label in labels.items()}
    return GoldText(text, [(0, len(text))], by_offsets)


def _closure(links: Iterable[tuple[Offsets, Offsets]]) -> frozenset[tuple[Offsets, Offsets]]:
    pairs = set(links)
    while longer := {(a, d) for a, b in pairs for c, d in pairs if b == c} - pairs:
        pairs |= longer
    return frozenset(pairs)
