"""What Ray workers do with one shard. This module must import without Prefect, to start fast."""

from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

from storage import schemas
from storage.records import File, Output
from storage.store import Store
from thenwhat import models
from thenwhat.event import Event
from thenwhat.metrics import pairwise_accuracy
from thenwhat.models.protocols import Orderer
from thenwhat.srl import load_labeller
from thenwhat.srl.extraction import extract_events


def extract_shard(store: Store, shard: File, labeller: str) -> Output:
    documents = list(store.read_rows([shard]))
    texts = [
        (document["text"], [(one["start"], one["end"]) for one in document["sentences"]])
        for document in documents
    ]
    extracted = extract_events(load_labeller(labeller), texts)
    rows = [
        {"doc_id": document["doc_id"], "source_id": document["source_id"], "event": at, **asdict(e)}
        for document, events in zip(documents, extracted, strict=True)
        for at, e in enumerate(events)
    ]
    sentences = sum(len(offsets) for _, offsets in texts)
    with_events = len({(row["doc_id"], row["sentence"]) for row in rows})
    return Output(
        # One file, because chains are made a file at a time and a passage must not straddle two.
        files={"events": store.write_rows(rows, schemas.EVENTS, per_file=len(rows))},
        counts={"events": len(rows)},
        drops={"sentence without a verb": sentences - with_events},
    )


def order_shard(
    store: Store, shard: File, benchmark: str, system: str, folder: Path | None, beams: int
) -> Output:
    model = _orderer(system, folder, beams)
    rows = []
    for example in store.read_rows([shard]):
        # The model sees words alone: no sentence number, offset or id.
        shown = [Event(**example["events"][position]) for position in example["shown"]]
        gold = sorted(range(len(shown)), key=example["shown"].__getitem__)
        predicted = model.order(shown).order
        rows.append(
            {
                "system": system,
                "benchmark": benchmark,
                "example_id": example["example_id"],
                "doc_id": example["doc_id"],
                "gold": gold,
                "predicted": predicted,
                "pairwise_accuracy": pairwise_accuracy(gold, predicted),
            }
        )
    files = store.write_rows(rows, schemas.PREDICTIONS)
    return Output(files={"predictions": files}, counts={"predictions": len(rows)})


@lru_cache(maxsize=1)
def _orderer(system: str, folder: Path | None, beams: int) -> Orderer:
    return models.load_folder(folder, beams) if folder else models.BASELINES[system]()
