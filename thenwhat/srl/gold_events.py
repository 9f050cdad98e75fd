"""Read the corpora that events are scored on: UDS factuality, LitBank and TimeSET."""

from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Literal, NamedTuple

from thenwhat.benchmarks import timeset
from thenwhat.errors import InputError
from thenwhat.sentences import split_sentences
from thenwhat.srl import uds
from thenwhat.text import Offsets

Split = Literal["dev", "test"]


class GoldText(NamedTuple):
    text: str
    sentences: list[Offsets]
    labels: dict[Offsets, bool]  # for each annotated predicate, whether it happened
    ordered_pairs: frozenset[tuple[Offsets, Offsets]] = frozenset()


def read_uds(data: Path, split: Split) -> list[GoldText]:
    """Each sentence of the web treebank. A predicate happened if its factuality is above 0."""
    labels = uds.read_annotations(data / "uds-time", "factuality")
    texts = []
    for sentence_id, words in uds.read_treebank(data / "uds-time", split).items():
        values = {
            int(node.rpartition("-")[2]) - 1: label["factuality"]["factual"]["value"] > 0
            for node, label in labels.get(sentence_id, {}).items()
        }
        texts.append(_from_words(words, values))
    return texts


def read_litbank(data: Path, split: Split) -> list[GoldText]:
    """Each sentence of every other book, by file name: the first is in dev, the second in test."""
    folder = data / "litbank/events/tsv"
    if not (paths := sorted(folder.glob("*.tsv"))):
        raise InputError(f"{folder} has no *.tsv.")
    texts = []
    for path in paths[split == "test" :: 2]:
        for block in filter(str.strip, path.read_text("utf-8").split("\n\n")):
            rows = [line.split("\t") for line in block.splitlines() if line]
            events = {i: True for i, row in enumerate(rows) if row[1] == "EVENT"}
            texts.append(_from_words([row[0] for row in rows], events))
    return texts


def read_timeset(data: Path, split: Split) -> list[GoldText]:
    """Each article with its salient events, and the closure of its `AFTER` links."""
    if not (articles := timeset.read_articles(data / "timeset", split)):
        raise InputError(f"{data / 'timeset'} has no {split}/*.ann.")
    texts = []
    for _, text, events, before in articles:
        spans = {event: (parts[0][0], parts[-1][1]) for event, parts in events.items()}
        pairs = frozenset((spans[earlier], spans[later]) for earlier, later in before)
        labels = dict.fromkeys(spans.values(), True)
        texts.append(GoldText(text, split_sentences(text), labels, pairs))
    return texts


def _from_words(words: Sequence[str], labels: dict[int, bool]) -> GoldText:
    starts = list(accumulate((len(word) + 1 for word in words), initial=0))
    text = " ".join(words)
    by_offsets = {(starts[i], starts[i + 1] - 1): label for i, label in labels.items()}
    return GoldText(text, [(0, len(text))], by_offsets)
