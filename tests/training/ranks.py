"""One rank of the loop's tests: `python -m tests.training.ranks RANK RANKS FOLDER PLAN`."""

import json
import math
import os
import signal
import sys
from functools import partial
from itertools import count
from pathlib import Path
from unittest import mock

import torch
import torch.distributed as dist

from storage.store import Store
from tests.helpers import ROOT, bart_objective, toy_data
from thenwhat.errors import ThenwhatError
from thenwhat.nn.train_config import TrainConfig
from thenwhat.srl.propbank import read_propbank
from thenwhat.srl.tagger.objective import TaggerConfig, TaggerObjective
from training import loop
from training.data import InMemory
from training.state import RunPaths
from training.validation import validate

FAULTS = {
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "allocate": lambda: torch.empty(2**58),
}


def bart(settings, fault, scores):
    """`fault` strikes in the fifth pass, and `scores` stand in for those of each validation."""
    objective, passes = bart_objective(Path(settings["base"]), **settings), count(1)
    if fault:
        objective.model.register_forward_pre_hook(
            lambda *_: FAULTS[fault]() if next(passes) == 5 else None
        )
    loop.validate = (lambda *_: round(100 * scores.pop(0), 4)) if scores else validate
    return objective


def run(store, name, deadline=math.inf, fault=None, scores=None, **settings):
    if settings["base"].endswith("bert"):
        gold = read_propbank(ROOT / "tests/thenwhat/srl/tiny.conll")
        build = partial(TaggerObjective, gold, TaggerConfig(settings["base"], feed_forward=12))
        data = InMemory(gold, [len(sentence.words) for sentence in gold])
    else:
        build, data = partial(bart, settings, fault, scores), toy_data(store)
    place = RunPaths(store, name, f"boards/{name}")
    try:
        with mock.patch.object(loop, "return_freed_memory", wraps=loop.return_freed_memory) as trim:
            loop.train(build, data, TrainConfig(**settings), place, deadline)
        store.local_path(f"{name}.trims").write_text(str(trim.call_count))
    except ThenwhatError as error:
        store.local_path(f"{name}.error").write_text(str(error))


if __name__ == "__main__":
    rank, ranks, meeting_point = int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3])
    torch.set_num_threads(1)
    meeting = dist.FileStore(str(meeting_point), ranks)
    dist.init_process_group("gloo", store=meeting, rank=rank, world_size=ranks)
    for name, settings in json.loads(sys.argv[4]):
        run(Store(str(meeting_point.parent)), name, **settings)
    dist.destroy_process_group()
