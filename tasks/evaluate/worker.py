"""Predict one shard of examples on a Ray worker. It must import without Prefect, to start fast."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from storage import schemas
from storage.records import File, Output
from storage.store import Store
from tasks.evaluate import systems
from tasks.evaluate.prompting import CachedPrompted
from thenwhat.benchmarks.base import Task
from thenwhat.models.prompted import PromptedConfig
from thenwhat.models.spec import ModelSpec

# The time goes in a shard's counts, not its file, which a rerun must reproduce byte for byte.
MICROSECONDS = "microseconds"


class Cell(NamedTuple):
    """What a worker needs to run one system on one benchmark."""

    system: str
    spec: ModelSpec
    fetch: Callable[[], Path] | None  # returns the model's local folder
    benchmark: str
    task: Task
    decoding: str
    beams: int
    endpoint: PromptedConfig | None = None
    precision: str = "fp32"


def answer_shard(store: Store, shard: File, cell: Cell) -> Output:
    system: object
    if cell.endpoint:
        system = CachedPrompted(store, cell.endpoint)
    else:
        system = systems.load(cell.spec, cell.fetch, cell.decoding, cell.beams)
    task, examples = cell.task, list(store.read_rows([shard]))
    shared = {"system": cell.system, "benchmark": cell.benchmark, "task": task.name}
    started = time.perf_counter()
    with _autocast(cell):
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
    if truncated := sum(bool(row.get("unread")) for row in rows):
        drops["far part of a long context"] = truncated
    return Output(
        files={"predictions": store.write_rows(rows, schema)},
        counts=counts,
        drops=drops,
    )


def _autocast(cell: Cell) -> AbstractContextManager[Any]:
    if cell.precision == "fp32":
        return nullcontext()
    import torch

    from thenwhat.nn.cpu_bf16 import Bf16Linears

    if torch.get_default_device().type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.autocast("cuda", torch.bfloat16, enabled=is_native or cell.precision == "bf16")
    return Bf16Linears() if cell.precision == "bf16" else nullcontext()
