"""Run a command in a fork of a process that has already imported the heavy libraries.

A tiny run on real Ray is nearly all imports, since each worker starts a Python of its own. A fork
runs those jobs itself, in seconds. Prefect, the store, the models and the process (its descriptors,
its exit code, its death) are still real.

It imports thenwhat only in the fork, so that a test may put another copy on the PYTHONPATH.
"""

import multiprocessing
import os
import pickle
import sys
from multiprocessing import forkserver
from pathlib import Path
from unittest import mock

CONTEXT = multiprocessing.get_context("forkserver")
_PRELOADED = [
    "prefect.main",
    "prefect.flow_engine",
    "prefect.task_engine",
    "ray.train.torch",
    "deepspeed",
    "transformers.models.bart.modeling_bart",
    "transformers.models.auto.tokenization_auto",
    "duckdb",
]


def start():
    """Prefect reads its settings when imported, so every fork gets those that are set now."""
    CONTEXT.set_forkserver_preload(_PRELOADED)
    with mock.patch.dict(os.environ, DS_ACCELERATOR="cpu", USE_HUB_KERNELS="NO"):
        forkserver.ensure_running()


def run_command(arguments, folder, environment, outputs):
    """In the fork. `outputs` gets stdout, stderr, and a file `ray` if Ray would have started."""
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment, DS_ACCELERATOR="cpu", FAULTY_DRIVER=str(os.getpid()))
    sys.path[:0] = environment["PYTHONPATH"].split(os.pathsep)
    for descriptor, name in enumerate(("stdout", "stderr"), start=1):
        os.dup2(os.open(Path(outputs, name), os.O_WRONLY), descriptor)

    from tasks.runtime import actors, cluster
    from tasks.train.local_rank import LocalRank
    from training import launcher

    mock.patch.object(cluster.Cluster, "join", lambda _: Path(outputs, "ray").touch()).start()
    mock.patch.object(cluster.Cluster, "gpus", lambda _: 0).start()
    mock.patch.object(actors, "run_all", _run_jobs).start()
    mock.patch.object(launcher, "launch", _run_as_only_rank).start()
    mock.patch.object(LocalRank, "start").start()
    mock.patch.object(LocalRank, "run", staticmethod(_run_as_only_rank)).start()

    from flows.cli import main

    sys.argv = ["thenwhat", *arguments]
    main()


def _run_jobs(cluster, jobs, sizing):
    cluster.start()
    for index, job in enumerate(jobs):
        yield index, _as_sent_by_ray(_as_sent_by_ray(job)())


def _run_as_only_rank(job, *_, **__):
    import torch.distributed as dist

    os.environ.update(RANK="0", WORLD_SIZE="1", LOCAL_RANK="0")
    if not dist.is_initialized():
        dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    _as_sent_by_ray(job)()


def _as_sent_by_ray(value):
    from ray import cloudpickle

    return pickle.loads(cloudpickle.dumps(value))
