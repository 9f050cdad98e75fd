"""Make the bundled orderer from a store's `pairnet`, and measure what its card says of it."""

import json
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, Self

import typer

import thenwhat
from storage import artifacts, names
from storage.records import Manifest
from storage.store import Store
from thenwhat import Event, InputError, Model
from thenwhat.benchmarks import HELD_OUT
from thenwhat.benchmarks.relation_graph import transitive_closure
from thenwhat.examples import Example, Row
from thenwhat.metrics import pairwise_accuracy
from thenwhat.models.augmentation import as_steps, shuffle_subjects
from thenwhat.models.calibration import validation_scale
from thenwhat.models.pairnet import PAIRNET
from thenwhat.models.pairnet.model import OUTPUT_WEIGHTS, EventTokenizer, PairNet
from thenwhat.nn.serialization import load_config, load_int8_weights, save_config, save_int8_weights
from thenwhat.timelines.context.rule_labels import sample_texts

_NOVEL_WORDS, _MAX_EVENTS, _MAX_EVENT_WORDS = 80_000, 6, 20
_Rewording = Callable[[Sequence[Event], random.Random], Sequence[Event]]
_WORDINGS: dict[str, _Rewording] = {
    "as told": lambda events, _: events,
    "with a name moved among its pronouns": shuffle_subjects,
    "as bare steps": as_steps,
}


class Chain(NamedTuple):
    """Events in a true order, and the pairs of them that are scored."""

    events: Sequence[Event]
    pairs: Sequence[tuple[int, int]]

    @classmethod
    def of(cls, example: Row) -> Self:
        events = [Event(**event) for event in example["events"]]
        every_pair = [(i, j) for j in range(len(events)) for i in range(j)]
        return cls(events, [(i, j) for i, j in example.get("edges") or every_pair])

    def reworded(self, reword: _Rewording) -> Self:
        return self._replace(events=reword(self.events, random.Random(repr(self.events))))


def measured(model: Model, chains: Sequence[Chain]) -> dict[str, Any]:
    """Accuracy, and how often neighbours are right by confidence, if their order is known."""
    # A pairnet reads its input as a set, so it does not see that these are in order.
    orderings = model.order_many([chain.events for chain in chains])
    accuracies, by_tenth = [], defaultdict(list)
    for chain, ordering in zip(chains, orderings, strict=True):
        accuracies.append(fmean(pairwise_accuracy(pair, ordering.order) for pair in chain.pairs))
        before = transitive_closure(set(chain.pairs))
        for pair, confidence in zip(pairwise(ordering.order), ordering.confidences, strict=True):
            if pair in before or pair[::-1] in before:
                by_tenth[min(int(confidence * 10), 9)].append((confidence, pair in before))
    calibration = [
        {
            "pairs": len(pairs),
            "confidence": round(100 * fmean(confidence for confidence, _ in pairs), 1),
            "right": round(100 * fmean(is_right for _, is_right in pairs), 1),
        }
        for _, pairs in sorted(by_tenth.items())
    ]
    accuracy = round(100 * fmean(accuracies), 1)
    return {"chains": len(chains), "accuracy": accuracy, "calibration": calibration}


def _chains(store: Store, model: Manifest) -> dict[str, list[Chain]]:
    dataset = artifacts.load(store, model.inputs["dataset"])
    files = artifacts.load(store, dataset.inputs["stories"]).files | dataset.files
    return {
        name: [
            Chain.of(example)
            for example in store.read_rows(files[name])
            if example["example_id"].endswith("/0")
        ]
        for name in (HELD_OUT, "caters", "proscript")
        if name in files
    }


def _calibration_examples(store: Store, model: Manifest, novels: str) -> Iterator[list[Example]]:
    """The validation chains, and some from novels, so that it is not too sure of other styles."""
    validation = artifacts.load(store, model.inputs["dataset"]).files["validation"]
    yield [row for row in store.read_rows(validation) if row["example_id"].endswith("/0")]
    for events in thenwhat.events_many(sample_texts([novels], _NOVEL_WORDS)):
        chain = [
            {"predicate": event.predicate, "text": event.text}
            for event in events
            if event.factuality == "actual" and len(event.text.split()) <= _MAX_EVENT_WORDS
        ]
        if len(chain) > 2:
            yield [{"events": chain[:_MAX_EVENTS]}]


def main(store_url: str, previous_stage: Path, novels: str, folder: Path, figures: Path) -> None:
    """Average the newest pairnet with the one that it started from, and calibrate that."""
    store = Store.existing(store_url)
    if (manifest := names.named_model(store, PAIRNET.name)) is None:
        raise InputError(f"The store has no {PAIRNET.name}.")
    last_stage = names.find_model(store, PAIRNET.name)
    config, tokenizer = load_config(last_stage, EventTokenizer)
    last, previous = map(load_int8_weights, (last_stage, previous_stage))
    weights = {name: (last[name] + previous[name]) / 2 for name in last}
    examples = _calibration_examples(store, manifest, novels)
    scale = validation_scale(PairNet(config, weights, tokenizer), examples)
    print(f"Calibration scales the log-odds by {scale:.2f}.")
    save_config(folder, config, tokenizer, pretty=False)
    save_int8_weights(folder, weights | {name: weights[name] * scale for name in OUTPUT_WEIGHTS})
    model = thenwhat.load(folder, stated_times=False)
    results = {
        f"{name}, {wording}": measured(model, [chain.reworded(reword) for chain in chains])
        for name, chains in _chains(store, manifest).items()
        for wording, reword in _WORDINGS.items()
        if name != "proscript" or wording == "as told"
    }
    figures.write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    typer.run(main)
