"""Compare rules for choosing among the large model's infills, on ROCStories minus CaTeRS.

    python -m infra.infill_rule DATA/rocstories results/infill-rule.json

A chain is the first event of each sentence of a story, and one of them is taken out at random.
"""

import csv
import json
import random
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
import typer
from transformers import AutoModel, AutoTokenizer

import thenwhat
from thenwhat import Event
from thenwhat.metrics import bootstrap_mean, rouge_l
from thenwhat.models import LARGE, adapters
from thenwhat.models.generation.reranking import DRAWS_PER_ROUND, Candidate, candidates, words_in
from thenwhat.models.temporalbart.loading import load_bart
from thenwhat.models.temporalbart.model import TemporalBart
from thenwhat.protocols import Gap, Sampling

_GAPS, _EVENTS = 50, 4
_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
_RULES: dict[str, Callable[[Candidate], float]] = {
    "placement": lambda c: c.placement,
    "placement + 0.1 likelihood": lambda c: c.placement + 0.1 * c.likelihood,
    "placement + 0.3 likelihood": lambda c: c.placement + 0.3 * c.likelihood,
    "placement + likelihood": lambda c: c.placement + c.likelihood,
    "likelihood": lambda c: c.likelihood,
}
_Row = dict[str, Any]


def _gaps(folder: Path) -> Iterator[tuple[Gap, Event]]:
    in_caters = set((folder / "ids_also_in_caters.txt").read_text().split())
    with next(folder.glob("*.csv")).open(encoding="utf-8", newline="") as file:
        stories = [row[2:] for row in list(csv.reader(file))[1:] if row[0] not in in_caters]
    rng = random.Random(0)
    for sentences in rng.sample(stories, len(stories)):
        by_sentence = groupby(thenwhat.events(" ".join(sentences)), lambda event: event.sentence)
        if len(chain := [next(events) for _, events in by_sentence][:_EVENTS]) == _EVENTS:
            removed = chain.pop(place := rng.randrange(_EVENTS))
            yield Gap(chain, place), removed


def _drawn(folder: Path) -> Iterator[list[_Row]]:
    """For each gap its candidates, with how near each comes to the event that was taken out."""
    model = TemporalBart(load_bart(adapters.merged(LARGE), indexed=True), "choices", beams=4)
    judge = thenwhat.load("bundled")
    tokenizer, embedder = (
        AutoTokenizer.from_pretrained(_EMBEDDER),
        AutoModel.from_pretrained(_EMBEDDER),
    )

    @torch.inference_mode()
    def embedding(text: str) -> torch.Tensor:
        mean = embedder(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(dim=0)
        return mean / mean.norm()

    gaps, removed = zip(*islice(_gaps(folder), _GAPS), strict=True)
    samples = model.fill(gaps, Sampling(DRAWS_PER_ROUND))
    for gap, true, texts in zip(gaps, removed, samples, strict=True):
        yield [
            {
                "candidate": candidate,
                "similarity": float(embedding(candidate.text) @ embedding(true.text)),
                "rouge_l": rouge_l(words_in(candidate.text), words_in(true.text)),
                "placed_by_bundled": judge.insert(gap.events, candidate.text).place == gap.place,
            }
            for candidate in candidates(model, gap, texts)
        ]


def _compared(drawn: Sequence[Sequence[_Row]]) -> Iterator[_Row]:
    """Each rule's scores, and its gain over the mean single sample, with a paired interval."""
    for metric in ("similarity", "rouge_l", "placed_by_bundled"):
        single = [fmean(row[metric] for row in rows) for rows in drawn]
        yield {"rule": "one sample", "metric": metric, "value": round(100 * fmean(single), 1)}
        for name, rule in _RULES.items():
            best = (max(rows, key=lambda row: rule(Candidate(*row["candidate"]))) for rows in drawn)
            chosen = [row[metric] for row in best]
            gains = [a - b for a, b in zip(chosen, single, strict=True)]
            gain = bootstrap_mean(gains, [str(i) for i in range(len(gains))])
            figures = {"value": fmean(chosen), "gain_low": gain.low, "gain_high": gain.high}
            yield {"rule": name, "metric": metric} | {
                k: round(100 * v, 1) for k, v in figures.items()
            }


def main(rocstories: Path, figures: Path, cache: Path | None = None) -> None:
    """`cache` keeps the candidates, to try other rules on. It quotes ROCStories' wording."""
    drawn = json.loads(cache.read_bytes()) if cache and cache.exists() else list(_drawn(rocstories))
    if cache:
        cache.write_text(json.dumps(drawn))
    figures.write_text(json.dumps(list(_compared(drawn)), indent=1) + "\n")


if __name__ == "__main__":
    typer.run(main)
