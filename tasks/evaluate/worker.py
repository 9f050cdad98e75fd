"""What Ray workers do with one shard. This module must import without Prefect, to start fast."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from storage import schemas
from storage.records import File, Output
from storage.store import Store
from tasks.evaluate import systems
from tasks.evaluate.prompting import CachedPrompted
from tasks.extract.worker import StoredLabeller
from thenwhat.benchmarks import benchmark_named
from thenwhat.models.prompted.config import PromptedConfig
from thenwhat.srl.extraction import extract_events
from thenwhat.srl.frames import Labeller
from thenwhat.types import Event

# Among a shard's counts, and not in its file, which a rerun must be able to write again.
MICROSECONDS = "microseconds"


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


class Cell(NamedTuple):
    system: str
    kind: str
    fetch: Callable[[], Path] | None  # its model's folder
    benchmark: str
    task: str | None
    decoding: str
    beams: int
    endpoint: PromptedConfig | None = None
    precision: str = "fp32"


def _precision(cell: Cell) -> AbstractContextManager[Any]:
    if cell.precision == "fp32":
        return nullcontext()
    import torch

    from thenwhat.nn.cpu_bf16 import ProductsInBf16

    if torch.get_default_device().type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.autocast("cuda", torch.bfloat16, enabled=is_native or cell.precision == "bf16")
    return ProductsInBf16() if cell.precision == "bf16" else nullcontext()


def answer_shard(store: Store, shard: File, cell: Cell) -> Output:
    system: object
    if cell.endpoint:
        system = CachedPrompted(store, cell.endpoint)
    else:
        system = systems.load(cell.kind, cell.fetch, cell.decoding, cell.beams)
    task, examples = benchmark_named(cell.benchmark, cell.task).task, [*store.read_rows([shard])]
    shared = {"system": cell.system, "benchmark": cell.benchmark, "task": task.name}
    started = time.perf_counter()
    with _precision(cell):
        if isinstance(system, CachedPrompted):
            # One at a time, or a batch that fails would ask for an uncached answer twice.
            answers = [task.answers(system, [example])[0] for example in examples]
        else:
            answers = task.answers(system, examples)
    rows = [
        {**shared, **example, "length": len(example["events"]), **answer}
        for example, answer in zip(examples, answers, strict=True)
    ]
    counts, schema = {"predictions": len(rows)}, schemas.PREDICTIONS
    if "places" in rows[0]:
        counts[MICROSECONDS], schema = int(1e6 * (time.perf_counter() - started)), schemas.RANKINGS
    drops = {"example too long for its model": sum(row["refused"] for row in rows)}
    if isinstance(system, CachedPrompted):
        drops = dict(system.unanswered)
    if abridged := sum(bool(row.get("unread")) for row in rows):
        drops["far part of a long context"] = abridged
    return Output(
        files={"predictions": store.write_rows(rows, schema)},
        counts=counts,
        drops=drops,
    )
