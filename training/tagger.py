"""Train the SRL tagger: `python -m training.tagger`, or the same module under `torchrun`."""

import shutil
from functools import partial
from pathlib import Path

import torch
import torch.distributed as dist
import typer

from storage.folders import local_folder
from storage.store import Store
from thenwhat.nn.train_config import LoopConfig
from thenwhat.srl.propbank import read_propbank
from thenwhat.srl.tagger.objective import TaggerConfig, TaggerObjective
from training import state
from training.data import InMemory
from training.loop import train

_CHECKPOINTS = "checkpoints/tagger"


def main(
    data: Path,
    work_dir: Path,
    export: Path,
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2",
    steps: int = 2400,
    feed_forward: int | None = None,
    head_width: int = 256,
    head_rate_scale: float = 10.0,
) -> None:
    """Train on DATA/propbank/ewt.train.conll, with checkpoints in WORK, and write EXPORT.

    The encoder is a BERT on the model hub or in a folder, or that of a tagger's folder.
    """
    tagger_config = TaggerConfig(encoder, feed_forward, head_width, head_rate_scale)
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
    store = Store(str(work_dir))
    sentences = InMemory(gold, [len(sentence.words) for sentence in gold])
    paths = state.RunPaths(store, _CHECKPOINTS, "tensorboard/tagger")
    train(partial(TaggerObjective, gold, tagger_config), sentences, config, paths)
    if dist.get_rank() == 0 and (output := state.finished(store, _CHECKPOINTS)):
        shutil.copytree(local_folder(store, output.files["model"]), export, dirs_exist_ok=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    typer.run(main)
