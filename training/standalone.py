"""Run the training loop from a script, outside the pipeline: alone, or under `torchrun`."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch.distributed as dist

from storage.folders import local_folder
from storage.store import Store
from thenwhat.devices import trains_on_gpu
from training import state


def run_paths(work_dir: Path, name: str) -> state.RunPaths:
    return state.RunPaths(Store(str(work_dir)), f"checkpoints/{name}", f"tensorboard/{name}")


@contextmanager
def process_group() -> Iterator[None]:
    """Join the ranks that `torchrun` started, or else be the only one."""
    backend = "nccl" if trains_on_gpu() else "gloo"
    if dist.is_torchelastic_launched():
        dist.init_process_group(backend)
    else:
        dist.init_process_group(backend, store=dist.HashStore(), rank=0, world_size=1)
    try:
        yield
    finally:
        dist.destroy_process_group()


def finished_model(paths: state.RunPaths) -> Path | None:
    output = state.finished(paths.store, paths.work_dir)
    return local_folder(paths.store, output.files["model"]) if output else None


def copy_model(model: Path, export: Path) -> None:
    if dist.get_rank() == 0:
        shutil.copytree(model, export, dirs_exist_ok=True)
