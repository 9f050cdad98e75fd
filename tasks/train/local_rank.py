"""Train on this machine's CPU in one plain process, where Ray Train would start six."""

import gc
import importlib
import os
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import ExitStack

from tasks.runtime.cluster import LOOPBACK_INTERFACE, Cluster
from tasks.runtime.processes import WorkerLostError, process_pool
from thenwhat.devices import usable_gpus
from thenwhat.environment import usable_cpus
from training.failures import first_cause, worker_failed
from training.jobs import rank_count

_ENVIRONMENT = {
    "CUDA_VISIBLE_DEVICES": "",
    "DS_ACCELERATOR": "cpu",
    "GLOO_SOCKET_IFNAME": LOOPBACK_INTERFACE,
}
# Nearly all the time of these imports goes to modules that every family of models needs.
_PRELOADED = (
    "training.loop",
    "transformers.models.auto.tokenization_auto",
    "transformers.models.bart.modeling_bart",
)


def trains_locally(cluster: Cluster, batch_size: int) -> bool:
    """Whether training has one rank, on this machine's CPU."""
    return (
        not (cluster.address or usable_gpus()) and rank_count(cluster.workers, 0, batch_size) == 1
    )


class LocalRank(ExitStack):
    """The process for the next training job. Closing this kills it."""

    _process: Executor | None = None

    def start(self) -> Executor:
        """Start the process ahead of its job, so that it imports while earlier stages run."""
        if self._process is None:
            self._process = self.enter_context(process_pool(1))
            self.callback(setattr, self, "_process", None)
            self._process.submit(_preload)
        return self._process

    def run(self, job: Callable[[], None]) -> None:
        """Run a job as the only rank, and then end the process, which frees its memory."""
        with self:
            try:
                self.start().submit(run_as_only_rank, job).result()
            except WorkerLostError as error:
                raise worker_failed("its process ended") from error
            except Exception as error:
                raise first_cause([error]) from error


def _preload() -> None:
    os.environ.update(_ENVIRONMENT)
    gc.disable()  # an import makes many objects and little garbage
    try:
        for module in _PRELOADED:
            importlib.import_module(module)
    finally:
        gc.freeze()
        gc.enable()


def run_as_only_rank(job: Callable[[], None]) -> None:
    import torch

    from training.standalone import process_group

    torch.set_num_threads(usable_cpus())
    print(f"Joined as rank=0, world_size=1, device=cpu, threads={usable_cpus()}", flush=True)
    with process_group():
        job()
