"""Our loop beside `Seq2SeqTrainer`, on bart-base and real chains: `make speed WHAT=training`.

The peer is its best setting, which groups examples by length.
"""

import json
import os
import statistics

import torch
import torch.distributed as dist
from huggingface_hub import snapshot_download

from tests.speed.support import our_loop, real_chains, stock_trainer
from tests.speed.support.processes import in_process
from thenwhat.nn.train_config import TrainConfig

_BATCH, _STEPS, _WARM_UP = 16, 8, 3
_FILES = ["config.json", "tokenizer.json", "vocab.json", "merges.txt", "model.safetensors"]


def ours(config, examples):
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    return our_loop.seconds(config, examples, _WARM_UP)


if __name__ == "__main__":
    os.environ["CUDA_VISIBLE_DEVICES"] = ""  # `make speed WHAT=gpu` is for those
    examples = real_chains.training_examples(_BATCH * _STEPS)
    base = snapshot_download(real_chains.BASE, allow_patterns=_FILES)
    config = TrainConfig(base=base, batch_size=_BATCH, warmup_steps=0)
    tokens, flops = our_loop.tokens_and_flops(config, examples)
    # Ours on both sides of the peers, since a shared machine's pace drifts.
    times, rates = [], []
    for side, *more in (
        [ours],
        [stock_trainer.seconds, _WARM_UP, False],
        [stock_trainer.seconds, _WARM_UP, True],
        [ours],
    ):
        times.append(in_process(side, config, examples, *more))
        rates.append(our_loop.matrix_rate(2048, 10))
    first, default, grouped, last = times
    seconds = {"ours": (first + last) / 2, "peer": grouped, "ungrouped": default}
    rate = statistics.median(rates)
    result = {
        "examples": len(examples),
        "tokens_an_example": tokens / len(examples),
        "threads": torch.get_num_threads(),
        "matrix_gflops": rate / 1e9,
        "share_of_matrix_rate": {side: flops / elapsed / rate for side, elapsed in seconds.items()},
        **{side: len(examples) / elapsed for side, elapsed in seconds.items()},
        "unit": "examples per second",
        "ratio_to_ungrouped": default / seconds["ours"],
        "ratio": grouped / seconds["ours"],
    }
    print(json.dumps(result))
