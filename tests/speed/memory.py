"""The memory that training takes: `make speed WHAT=memory`. It needs about 20 GB, and no download.

Prints a line of JSON for each ZeRO stage, with a random BART-large on two CPU workers, and then for
the stream of examples at two sizes.
"""

import json
import os
import shutil
import tempfile
from itertools import islice
from pathlib import Path

import pyarrow as pa

from storage import schemas
from storage.store import Store
from tests.speed.support.processes import in_process, in_processes
from thenwhat.environment import usable_cpus
from thenwhat.nn.train_config import TrainConfig
from training.data import Streamed

_RANKS, _ROWS_IN_A_FILE = 2, 100_000


def gigabytes(name):
    """`VmHWM` is the peak. `RssAnon` is what is held now, less mapped files."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return round(next(int(line.split()[1]) for line in lines if name in line) * 1024 / 1e9, 2)


def one_rank(rank, scratch, stage, examples):
    os.environ.update(DS_ACCELERATOR="cpu", LOCAL_RANK=str(rank), GLOO_SOCKET_IFNAME="lo")
    import torch
    import torch.distributed as dist

    from tests.speed.support import our_loop

    torch.set_num_threads(max(1, usable_cpus() // _RANKS))
    meeting = dist.FileStore(str(scratch / f"meeting-{stage}"), _RANKS)
    dist.init_process_group("gloo", store=meeting, rank=rank, world_size=_RANKS)
    config = TrainConfig(
        base=str(scratch / "bart"), steps=3, batch_size=8, warmup_steps=0, zero_stage=stage
    )
    config = config.model_copy(update={"validate_every": 3, "checkpoint_every": 3})
    objective, held = our_loop.objective_for(config), []
    objective.model.register_forward_pre_hook(lambda *_: held.append(gigabytes("RssAnon")))
    store = Store(str(scratch / f"zero{stage}"))
    files = [
        store.write_table(pa.Table.from_pylist(part, schemas.EXAMPLES))
        for part in (examples[4:], examples[:4])
    ]
    data = Streamed(store, files[:1], files[1:])
    history = our_loop.history_of(objective, data, config, store, f"zero{stage}")
    return {
        "between_steps_gb": held[-1],
        "peak_gb": gigabytes("VmHWM"),
        "losses": [round(step["loss"], 4) for step in history],
        "seconds_a_step": round(history[-1]["seconds"], 1),
    }


def stream(data):
    """Through more than one pool."""
    examples = sum(map(len, islice(data.batches(64, 0, 0), 2000)))
    return {"examples_read": examples, "peak_gb": gigabytes("VmHWM")}


def main(scratch):
    from tests.speed.support import synthetic

    synthetic.random_bart(scratch / "bart")
    examples, store = synthetic.sample_examples(1000), Store(str(scratch / "store"))
    for stage in (1, 2, 3):
        calls = [(rank, scratch, stage, examples[:28]) for rank in range(_RANKS)]
        workers = in_processes(one_rank, calls)
        shutil.rmtree(scratch / f"zero{stage}")
        print(json.dumps({"zero_stage": stage, "workers": workers}), flush=True)
    for chains in (20_000, 20_000_000):
        # One file stands for all: the reader cannot tell.
        rows = min(2 * chains, _ROWS_IN_A_FILE)
        file = store.write_table(pa.Table.from_pylist(examples * (rows // 1000), schemas.EXAMPLES))
        figures = in_process(stream, Streamed(store, [file] * (2 * chains // rows)))
        print(json.dumps({"chains": chains, **figures}), flush=True)


if __name__ == "__main__":
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
