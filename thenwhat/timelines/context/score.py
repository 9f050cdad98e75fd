"""Score a context model on the dev sets: `python -m thenwhat.timelines.context.score DATA`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import typer

from thenwhat.benchmarks import timeset
from thenwhat.corpus.document import Document
from thenwhat.corpus.segmentation import sentences_of
from thenwhat.timelines.context.model import BUNDLED, ContextModel, load_context_model, locate
from thenwhat.timelines.context.passages import Judgement, Passage, majority_labels
from thenwhat.timelines.context.uds_time import read_uds_time

_THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9)


def score(model: ContextModel, passages: Sequence[Passage]) -> dict[str, Any]:
    """Accuracy over all pairs, and how often a reversal of the text's order is right."""
    labels: list[bool] = []
    probabilities: list[float] = []
    for sentences, judgements in passages:
        gold = majority_labels(judgements)
        labels += gold.values()
        probabilities += model.probabilities_at(sentences, list(gold))
    in_order, reversal = np.array(labels, np.bool_), 1 - np.array(probabilities)
    return {
        "pairs": len(labels),
        "text_order": round(100 * in_order.mean(), 1),
        "model": round(100 * ((reversal <= 0.5) == in_order).mean(), 1),
        "reversals_above": {
            threshold: {
                "pairs": int((reversal > threshold).sum()),
                "right": int((reversal[~in_order] > threshold).sum()),
            }
            for threshold in _THRESHOLDS
        },
    }


def timeset_passages(folder: Path, split: str) -> list[Passage]:
    passages = []
    for article in timeset.read_timelines(folder, split):
        sentences = sentences_of(Document(article.text))
        words, positions = locate(article.text, sentences, [start for start, _ in article.triggers])
        judgements = [
            Judgement(positions[min(a, b)], positions[max(a, b)], float(a < b))
            for a, b in article.pairs
        ]
        passages.append(Passage(words, judgements))
    return passages


def _by_distance(passages: Sequence[Passage], near: bool) -> list[Passage]:
    """The pairs that are, or are not, in the same or in adjacent sentences."""
    return [
        Passage(words, [j for j in pairs if (j.second.sentence - j.first.sentence <= 1) == near])
        for words, pairs in passages
    ]


def main(data: Path, folder: Path = BUNDLED) -> None:
    articles = timeset_passages(data / "timeset", "dev")
    sets = {
        "uds_time": [read_uds_time(data / "uds-time", "dev")],
        "timeset": articles,
        "timeset_near": _by_distance(articles, near=True),
        "timeset_far": _by_distance(articles, near=False),
    }
    model = load_context_model(folder)
    print(json.dumps({name: score(model, passages) for name, passages in sets.items()}, indent=2))


if __name__ == "__main__":
    typer.run(main)
