"""What Ray workers do with one shard. This module must import without Prefect, to start fast."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from storage import schemas
from storage.folders import local_folder
from storage.records import File, Output
from storage.store import Store
from tasks.config import EvaluateConfig
from tasks.labelling import StoredLabeller
from thenwhat import models
from thenwhat.benchmarks.ordering import answers
from thenwhat.event import Event
from thenwhat.models.protocols import Orderer
from thenwhat.srl.extraction import extract_events
from thenwhat.srl.frames import Labeller


def extract_shard(
    store: Store, shard: File, labeller: StoredLabeller, set_aside: Mapping[str, str] | None = None
) -> Output:
    """`set_aside` gives the reason for each passage that is to be left out."""
    reasons = set_aside or {}
    documents = [row for row in store.read_rows([shard]) if row["doc_id"] not in reasons]
    extracted = _events_of(documents, labeller.load(store))
    rows = [
        {"doc_id": document["doc_id"], "source_id": document["source_id"], "event": at, **_row(e)}
        for document, events in zip(documents, extracted, strict=True)
        for at, e in enumerate(events)
    ]
    sentences = sum(len(document["sentences"]) for document in documents)
    with_events = len({(row["doc_id"], row["sentence"]) for row in rows})
    output = Output(
        # One file, because chains are made a file at a time and a passage must not straddle two.
        files={"events": store.write_rows(rows, schemas.EVENTS, per_file=len(rows))},
        counts={"events": len(rows)},
        drops={"sentence without a verb": sentences - with_events},
    )
    if reasons:
        left_out = ({"doc_id": doc_id, "reason": why} for doc_id, why in reasons.items())
        output.files["set_aside"] = store.write_rows(left_out, schemas.SET_ASIDE)
        output.drops["passage set aside"] = len(reasons)
    return output


def _row(event: Event) -> dict[str, Any]:
    """As `asdict` does, but without its deep copy, which is slow."""
    return vars(event) | {"arguments": [vars(argument) for argument in event.arguments]}


def try_passage(store: Store, shard: File, doc_id: str, labeller: StoredLabeller) -> None:
    passage = [row for row in store.read_rows([shard]) if row["doc_id"] == doc_id]
    _events_of(passage, labeller.load(store))


def _events_of(documents: Sequence[dict[str, Any]], labeller: Labeller) -> list[list[Event]]:
    texts = [
        (document["text"], [(one["start"], one["end"]) for one in document["sentences"]])
        for document in documents
    ]
    return extract_events(labeller, texts)


def order_shard(
    store: Store,
    shard: File,
    benchmark: str,
    system: str,
    model: Sequence[File],
    config: EvaluateConfig,
) -> Output:
    orderer = _orderer(system, local_folder(store, model) if model else None, config)
    examples = list(store.read_rows([shard]))
    rows = [
        {"system": system, "benchmark": benchmark, **example, **answer._asdict()}
        for example, answer in zip(examples, answers(orderer, examples), strict=True)
    ]
    files = store.write_rows(rows, schemas.PREDICTIONS)
    return Output(files={"predictions": files}, counts={"predictions": len(rows)})


@lru_cache(maxsize=1)
def _orderer(system: str, folder: Path | None, config: EvaluateConfig) -> Orderer:
    if folder:
        return models.load_folder(folder, config.decoding, config.beams)
    return models.BASELINES[system]()
