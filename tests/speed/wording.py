"""Compare a shipped orderer on the two wordings: `python -m tests.speed.wording MODEL CHAINS`.

A chain has one random event of each sentence of a ROCStory that is not in CaTeRS. Only chains whose
wordings differ are ordered. It needs `rocstories/` under `THENWHAT_DATA`.
"""

import csv
import json
import random
from collections.abc import Iterator
from itertools import combinations, islice

import numpy as np
import typer
from scipy.stats import bootstrap

import thenwhat
from tests.speed.novels import DATA
from thenwhat import Event

_WORDINGS = ("paper", "full")


def chains() -> Iterator[dict[str, list[Event]]]:
    """Each chain in its true order, by wording."""
    excluded = {"storyid", *(DATA / "rocstories/ids_also_in_caters.txt").read_text().split()}
    with next((DATA / "rocstories").glob("*.csv")).open(newline="") as file:
        stories = [row[2:] for row in csv.reader(file) if row[0] not in excluded]
    rng = random.Random(0)
    for sentences in rng.sample(stories, len(stories)):
        paper, full = (thenwhat.events_many(sentences, wording=name) for name in _WORDINGS)
        pairs = [
            rng.choice(list(zip(*both, strict=True)))
            for both in zip(paper, full, strict=True)
            if both[0]
        ]
        if len(pairs) > 1 and any(old.text != new.text for old, new in pairs):
            yield dict(zip(_WORDINGS, map(list, zip(*pairs, strict=True)), strict=True))


def pairwise_accuracy(model: thenwhat.Model, chain: list[Event], seed: int) -> float:
    shown = random.Random(seed).sample(range(len(chain)), len(chain))
    predicted = [shown[i] for i in model.order([chain[i] for i in shown]).order]
    return 100 * float(np.mean([first < second for first, second in combinations(predicted, 2)]))


def main(model: str, count: int) -> None:
    loaded = thenwhat.load(model)
    scores = np.array(
        [
            [pairwise_accuracy(loaded, chain[name], seed) for name in _WORDINGS]
            for seed, chain in enumerate(islice(chains(), count))
        ]
    )
    gains = scores[:, 1] - scores[:, 0]
    interval = bootstrap([gains], np.mean, rng=0, method="percentile").confidence_interval
    means = dict(zip(_WORDINGS, scores.mean(axis=0).round(1), strict=True))
    print(json.dumps({"chains": len(scores), **means, "gain": np.round(interval, 1).tolist()}))


if __name__ == "__main__":
    typer.run(main)
