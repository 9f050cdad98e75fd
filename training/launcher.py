"""Launch a function on Ray Train workers, as the ranks of one `torch.distributed` group."""

import math
import os
import signal
import tempfile
import uuid
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

import ray.train
import torch
import torch.distributed as dist
from fsspec.implementations.dirfs import DirFileSystem
from pyarrow.fs import FSSpecHandler, PyFileSystem
from ray.train.backend import Backend
from ray.train.torch import TorchConfig, TorchTrainer, get_device

from storage.store import Store
from thenwhat.errors import TransientError, describe
from training.failures import first_cause

_WITHOUT_A_GPU = {
    "CUDA_VISIBLE_DEVICES": "",  # Ray leaves every GPU visible to a worker that it gave none
    # A rank runs in a thread, and glibc keeps large blocks only in the main one's heap.
    "MALLOC_ARENA_MAX": "1",
}
_SECONDS_PER_PLACEMENT = 60  # that Ray Train waits for its workers' resources, each time


class _NoRendezvous(Backend):
    share_cuda_visible_devices = True


class _FileRendezvousConfig(TorchConfig):
    """Ray's own rendezvous listens on every interface, so one machine's ranks meet at a file."""

    @property
    def backend_cls(self) -> type[Backend]:
        return _NoRendezvous


class _ImplicitFolders(FSSpecHandler):
    def create_dir(self, path: str, recursive: bool) -> None:
        """Writing a file makes its folder. s3fs would try to create a bucket that it cannot see."""


def ray_filesystem(store: Store) -> PyFileSystem:
    """The store as Ray Train takes it. Its paths are relative, since Arrow's must be UTF-8."""
    return PyFileSystem(_ImplicitFolders(DirFileSystem(store.root, store.fs)))


def launch(
    job: Callable[[], None],
    ranks: int,
    on_gpus: bool,
    store: Store,
    work_dir: str,
    embedded: bool,
    timeout: float = 1800,
) -> None:
    """Run a job on each rank. `timeout` is the seconds to wait for resources or a slow rank."""
    resources = ray.cluster_resources()

    def run_rank() -> None:
        _init_process_group(rendezvous_file, timeout)
        job()

    with tempfile.TemporaryDirectory(prefix="thenwhat-train-") as scratch:
        rendezvous_file = Path(scratch, "rendezvous") if embedded else None
        trainer = TorchTrainer(
            run_rank,
            torch_config=_FileRendezvousConfig()
            if embedded
            else TorchConfig(timeout_s=math.ceil(timeout)),
            scaling_config=ray.train.ScalingConfig(
                num_workers=ranks,
                use_gpu=on_gpus,
                resources_per_worker={"CPU": 1 if ranks <= resources.get("CPU", ranks) else 0.01},
                placement_strategy="PACK" if on_gpus else "SPREAD",
            ),
            # Ray Train keeps nothing of ours, but insists on a folder that every rank can see.
            run_config=ray.train.RunConfig(  # type: ignore[call-arg]
                name=f"ray-{uuid.uuid4().hex[:8]}",
                storage_path=scratch if embedded else work_dir,
                storage_filesystem=None if embedded else ray_filesystem(store),
                worker_runtime_env={} if on_gpus else {"env_vars": _WITHOUT_A_GPU},
                failure_config=failure_config(timeout),
            ),
        )
        on_interrupt = signal.getsignal(signal.SIGINT)
        try:
            trainer.fit()
        except SystemExit:
            # Ray Train answers Ctrl-C with exit code 0, and never takes its handler away.
            raise KeyboardInterrupt from None
        except ray.train.WorkerGroupError as error:
            raise first_cause(list(error.worker_failures.values())) from error
        except ray.train.TrainingFailedError as error:
            raise TransientError(
                f"Ray Train lost or could not place a worker ({describe(error)})."
            ) from error
        finally:
            signal.signal(signal.SIGINT, on_interrupt)


def failure_config(timeout: float) -> ray.train.FailureConfig:
    """Bound Ray Train's retries, or it waits for ever for a lost node. The stage then retries."""
    limits: dict[str, Any] = {
        "max_preemption_failures": 0,
        "controller_failure_limit": int(timeout // _SECONDS_PER_PLACEMENT),
    }
    return ray.train.FailureConfig(**limits)


def _init_process_group(rendezvous_file: Path | None, timeout: float) -> None:
    context, device = ray.train.get_context(), get_device()
    rank, ranks = context.get_world_rank(), context.get_world_size()
    on_gpu = device.type == "cuda"
    os.environ.update(
        RANK=str(rank),
        WORLD_SIZE=str(ranks),
        LOCAL_RANK=str(device.index if on_gpu else context.get_local_rank()),
        DS_ACCELERATOR=device.type,
    )
    node_id = ray.get_runtime_context().get_node_id()
    cpus = next(
        node["Resources"].get("CPU", 1) for node in ray.nodes() if node["NodeID"] == node_id
    )
    threads = max(1, int(cpus // context.get_local_world_size()))
    torch.set_num_threads(threads)
    if rendezvous_file:
        file_store = dist.FileStore(str(rendezvous_file), ranks)
        backend = "nccl" if on_gpu else "gloo"
        dist.init_process_group(
            backend,
            store=file_store,
            rank=rank,
            world_size=ranks,
            timeout=timedelta(seconds=timeout),
        )
    print(f"Joined as rank={rank}, world_size={ranks}, device={device}, threads={threads}")
