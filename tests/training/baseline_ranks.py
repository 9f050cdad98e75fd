"""One of two ranks: `python -m tests.training.baseline_ranks RANK FOLDER TOGETHER APART`."""

import json
import sys
from functools import partial
from pathlib import Path

import torch
import torch.distributed as dist

from storage import schemas
from storage.store import Store
from tests.helpers import (
    build_objective,
    hyperparameters,
    plain_events,
    toy_examples,
)
from tests.rankers import RANKERS
from thenwhat.examples import examples_of
from training.data import Streamed
from training.loop import train
from training.state import RunPaths

# No two are as long, so the ranks never have the same amount to do.
UNEVEN = [
    example
    for letters in ("ab", "cde", "fghi", "jklmn", "opqrst")
    for example in examples_of(letters, letters, plain_events(*letters), shuffles=1)
]


def run(folder, meeting_point, rank, ranks, plan):
    meeting = dist.FileStore(str(folder / meeting_point), ranks)
    dist.init_process_group("gloo", store=meeting, rank=rank, world_size=ranks)
    store = Store(str(folder))
    for name, work, settings in plan:
        files = store.write_rows(toy_examples() if work == "learnt" else UNEVEN, schemas.EXAMPLES)
        paths = RunPaths(store, f"{name}-{work}", f"{name}/{work}")
        ranker = {"learning_rate": settings["learning_rate"], "frozen_layers": int("pair" in name)}
        hparams = hyperparameters(name, ranker if name in RANKERS else None, **settings)
        build = partial(build_objective, hparams, folder / "bert")
        train(build, Streamed(store, files, files), hparams.train, paths)
    dist.destroy_process_group()


if __name__ == "__main__":
    rank, folder = int(sys.argv[1]), Path(sys.argv[2])
    together, apart = map(json.loads, sys.argv[3:])
    torch.set_num_threads(1)
    run(folder, "together", rank, 2, together)
    run(folder, f"apart-{rank}", 0, 1, apart[rank::2])
