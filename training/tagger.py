"""Train the SRL tagger: `python -m training.tagger`, or the same module under `torchrun`."""

from functools import partial
from pathlib import Path

import torch
import torch.distributed as dist
import typer

from thenwhat.srl.propbank import read_propbank
from training.config import LoopConfig
from training.loop import train
from training.tagger_objective import TaggerObjective


def main(
    data: Path,
    work: Path,
    export: Path,
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2",
    steps: int = 2400,
) -> None:
    """Train on DATA/propbank/ewt.train.conll, with checkpoints in WORK, and write EXPORT."""
    config = LoopConfig(
        steps=steps,
        batch_size=32,
        learning_rate=2.5e-4,
        warmup_steps=steps // 20,
        max_gradient_norm=2.0,
        checkpoint_every=100,
    )
    gold = read_propbank(data / "propbank" / "ewt.train.conll")
    backend = "nccl" if torch.cuda.is_available() else "gloo"
    if dist.is_torchelastic_launched():
        dist.init_process_group(backend)
    else:
        dist.init_process_group(backend, store=dist.HashStore(), rank=0, world_size=1)
    train(partial(TaggerObjective, gold, encoder), config, work, export)
    dist.destroy_process_group()


if __name__ == "__main__":
    typer.run(main)
