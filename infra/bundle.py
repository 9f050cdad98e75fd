"""Copy a store's `ranknet-small` into the package, and measure what its card says of it."""

import json
import random
import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any

import typer

import thenwhat
from storage import artifacts, names
from storage.store import Store
from thenwhat import Event, InputError, Model
from thenwhat.benchmarks import HELD_OUT
from thenwhat.metrics import pairwise_accuracy
from thenwhat.models.augmentation import as_steps
from thenwhat.models.ranknet import STUDENT

_Chain = tuple[Event, ...]
_WORDINGS: dict[str, Callable[[_Chain], Sequence[str | Event]]] = {
    "as told": lambda chain: chain,
    "in lower case, with full stops": lambda chain: [f"{event.text.lower()}." for event in chain],
    "as bare steps": lambda chain: as_steps(chain, random.Random(repr(chain))),
}


def measured(model: Model, chains: Sequence[Sequence[str | Event]]) -> dict[str, Any]:
    """Score chains that are in their true order, which this model does not see: it sorts them."""
    orderings = model.order_many(chains)
    by_tenth = defaultdict(list)
    for ordering in orderings:
        for (first, second), confidence in zip(
            pairwise(ordering.order), ordering.confidences, strict=True
        ):
            by_tenth[min(int(confidence * 10), 9)].append((confidence, first < second))
    calibration = [
        {
            "pairs": len(pairs),
            "confidence": round(100 * fmean(confidence for confidence, _ in pairs), 1),
            "right": round(100 * fmean(is_right for _, is_right in pairs), 1),
        }
        for _, pairs in sorted(by_tenth.items())
    ]
    accuracy = fmean(pairwise_accuracy(sorted(o.order), o.order) for o in orderings)
    return {
        "chains": len(chains),
        "pairwise_accuracy": round(100 * accuracy, 1),
        "calibration": calibration,
    }


def _chains(store: Store) -> dict[str, list[_Chain]]:
    if (model := names.named_model(store, STUDENT.name)) is None:
        raise InputError(f"The store has no {STUDENT.name}.")
    dataset = artifacts.load(store, model.inputs["dataset"])
    benchmarks = artifacts.load(store, dataset.inputs["stories"])
    files = {HELD_OUT: dataset.files[HELD_OUT], "caters": benchmarks.files.get("caters", [])}
    return {
        name: [
            tuple(Event(**event) for event in example["events"])
            for example in store.read_rows(table)
            if example["example_id"].endswith("/0")
        ]
        for name, table in files.items()
        if table
    }


def main(store_url: str, folder: Path, figures: Path) -> None:
    store = Store.existing(store_url)
    sets = _chains(store)
    shutil.copytree(names.find_model(store, STUDENT.name), folder, dirs_exist_ok=True)
    model = thenwhat.load(folder, stated_times=False)
    results = {
        f"{name}, {wording}": measured(model, [reword(chain) for chain in chains])
        for name, chains in sets.items()
        for wording, reword in _WORDINGS.items()
    }
    figures.write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    typer.run(main)
