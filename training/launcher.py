"""Launch the training loop on Ray Train workers."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import ray.train
import torch
import torch.distributed as dist
from ray.train.backend import Backend
from ray.train.torch import TorchConfig, TorchTrainer, get_device

from thenwhat.errors import ThenwhatError
from training.config import LoopConfig
from training.objective import Objective


class _NoRendezvous(Backend):
    share_cuda_visible_devices = True


class _FileRendezvousConfig(TorchConfig):
    """Ray's own rendezvous listens on every interface, so the ranks meet at a file instead."""

    @property
    def backend_cls(self) -> type[Backend]:
        return _NoRendezvous


def launch(
    build: Callable[[], Objective],
    config: LoopConfig,
    work: Path,
    export: Path,
    workers: int | None,
) -> None:
    """By default there is a worker for each GPU, or else one that has all the cores."""
    resources = ray.cluster_resources()
    cpus, gpus = resources["CPU"], int(resources.get("GPU", 0))
    # More workers than GPUs would wait for ever, and more than examples would have no work.
    ranks = min(workers or gpus or 1, gpus or config.batch_size, config.batch_size)

    def run_rank() -> None:
        _join_ranks(meeting_point, threads=max(1, int(cpus // ranks)))
        # DeepSpeed chooses its device when it is imported, so only the workers import it.
        from training.loop import train

        train(build, config, work, export)
        dist.destroy_process_group()

    with tempfile.TemporaryDirectory(prefix="thenwhat-train-") as scratch:
        meeting_point = Path(scratch, "rendezvous")
        trainer = TorchTrainer(
            run_rank,
            torch_config=_FileRendezvousConfig(),
            scaling_config=ray.train.ScalingConfig(
                num_workers=ranks,
                use_gpu=bool(gpus),
                resources_per_worker={"CPU": 1 if ranks <= cpus else 0.01},
            ),
            run_config=ray.train.RunConfig(name="thenwhat", storage_path=scratch),
        )
        try:
            trainer.fit()
        except ray.train.WorkerGroupError as error:
            # One rank's fault breaks the others' connections: prefer the fault itself.
            causes = list(error.worker_failures.values())
            raise next((c for c in causes if isinstance(c, ThenwhatError)), causes[0]) from error


def _join_ranks(meeting_point: Path, threads: int) -> None:
    context, device = ray.train.get_context(), get_device()
    rank, ranks = context.get_world_rank(), context.get_world_size()
    on_gpu = device.type == "cuda"
    os.environ.update(
        RANK=str(rank),
        WORLD_SIZE=str(ranks),
        LOCAL_RANK=str(device.index if on_gpu else context.get_local_rank()),
        DS_ACCELERATOR=device.type,
    )
    torch.set_num_threads(threads)
    store = dist.FileStore(str(meeting_point), ranks)
    dist.init_process_group("nccl" if on_gpu else "gloo", store=store, rank=rank, world_size=ranks)
    print(f"Joined as rank={rank}, world_size={ranks}, device={device}, threads={threads}")
