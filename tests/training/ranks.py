"""One rank of the loop's tests: `python -m tests.training.ranks RANK RANKS FOLDER PLAN`."""

import json
import sys
from functools import partial
from pathlib import Path

import torch
import torch.distributed as dist

from storage.store import Store
from tests.helpers import ROOT, bart_objective
from thenwhat.errors import ThenwhatError
from thenwhat.srl.propbank import read_propbank
from training.config import TrainConfig
from training.loop import train
from training.tagger_objective import Design, TaggerObjective


def objective(settings):
    if settings["base"].endswith("bert"):
        gold = read_propbank(ROOT / "tests/thenwhat/tiny.conll")
        return TaggerObjective(gold, Design(settings["base"], feed_forward=12))
    return bart_objective(Path(settings["base"]), **settings)


if __name__ == "__main__":
    rank, ranks, folder = int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3])
    torch.set_num_threads(1)
    meeting = dist.FileStore(str(folder / f"meeting-of-{ranks}"), ranks)
    dist.init_process_group("gloo", store=meeting, rank=rank, world_size=ranks)
    for name, settings in json.loads(sys.argv[4]):
        build = partial(objective, settings)
        try:
            train(build, TrainConfig(**settings), Store(str(folder)), name)
        except ThenwhatError as error:
            (folder / f"{name}.error").write_text(str(error))
    dist.destroy_process_group()
