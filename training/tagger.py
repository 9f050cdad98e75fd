"""Train an SRL tagger: `python -m training.tagger`, or the same module under `torchrun`."""

import gc
import shutil
from functools import partial
from pathlib import Path
from typing import Literal

import torch
import torch.distributed as dist
import typer

from storage.folders import local_folder
from storage.store import Store
from thenwhat.srl.propbank import read_propbank
from training import saved
from training.config import LoopConfig
from training.loop import train
from training.silver import read_labelled
from training.tagger_objective import Design, TaggerObjective

_CHECKPOINTS = "checkpoints/tagger"
_MINI_LM = "sentence-transformers/all-MiniLM-L6-v2"
_SILVER_PER_GOLD = 12

# A design, then steps, sentences a step and the encoder's learning rate.
_RECIPES = {
    "plain": (Design(_MINI_LM), 2400, 32, 2.5e-4),
    "teacher": (
        Design("FacebookAI/roberta-large", head_width=512, head_rate_scale=30, integers=False),
        *(1600, 64, 4e-5),
    ),
    "student": (
        Design(_MINI_LM, 768, head_width=160, head_rate_scale=4, dropout=0.05, frozen_words=False),
        *(6000, 512, 7e-4),
    ),
}


def main(
    data: Path,
    work: Path,
    export: Path,
    recipe: Literal["plain", "teacher", "student"] = "plain",
    silver: list[Path] | None = None,
    encoder: str | None = None,
    steps: int | None = None,
) -> None:
    """Train on DATA/propbank/ewt.train.conll and on any --silver files, and write EXPORT.

    Checkpoints go to WORK, and the same command goes on from the last one.
    """
    design, usual_steps, batch_size, learning_rate = _RECIPES[recipe]
    design, steps = design._replace(encoder=encoder or design.encoder), steps or usual_steps
    on_gpu = torch.cuda.is_available()
    config = LoopConfig(
        steps=steps,
        batch_size=batch_size,
        micro_batch_size=batch_size if on_gpu else 32,
        learning_rate=learning_rate,
        warmup_steps=steps // 20,
        max_gradient_norm=2.0,
        checkpoint_every=2500 if on_gpu else 100,
    )
    # Millions of small objects that live to the end: the collector would only slow each step.
    gc.disable()
    gold = read_propbank(data / "propbank" / "ewt.train.conll")
    taught = [sentence for path in silver or [] for sentence in read_labelled(path)]
    sentences = gold * max(1, len(taught) // (_SILVER_PER_GOLD * len(gold))) + taught
    gc.freeze()
    gc.enable()

    backend = "nccl" if on_gpu else "gloo"
    if dist.is_torchelastic_launched():
        dist.init_process_group(backend)
    else:
        dist.init_process_group(backend, store=dist.HashStore(), rank=0, world_size=1)
    store = Store(str(work))
    train(partial(TaggerObjective, sentences, design), config, store, _CHECKPOINTS)
    if dist.get_rank() == 0 and (made := saved.finished(store, _CHECKPOINTS)):
        shutil.copytree(local_folder(store, made.files["model"]), export, dirs_exist_ok=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    typer.run(main)
