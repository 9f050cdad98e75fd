"""Run jobs on Ray actors, and replace the actors that die."""

import math
import os
from collections import Counter, deque
from collections.abc import Callable, Generator, Sequence
from typing import Any, NamedTuple, TypeVar

from tasks.runtime import nodes
from tasks.runtime.cluster import Cluster
from thenwhat.devices import disable_cudnn_attention
from thenwhat.environment import limit_kernel_cache
from thenwhat.errors import TransientError, describe, is_out_of_memory
from thenwhat.malloc import return_freed_memory

_Result = TypeVar("_Result")
_BYTES_PER_WORKER = 2 * 2**30
_MAX_CRASHES_PER_JOB = 2
_MAX_FAILED_STARTS_PER_WORKER = 3
_START_TIMEOUT_SECONDS = 1800


class Crash(NamedTuple):
    """The result of a job that kept killing its worker, on a node that stayed up."""

    reason: str


class Sizing(NamedTuple):
    """How many workers a stage takes, unless the user says."""

    max_on_cpus: int | None = None
    per_gpu: int = 1  # 0 for a stage that uses no GPU


class _Worker:
    """An actor that runs job after job, so a model that a job caches is loaded only once."""

    def __init__(self, threads: int, has_gpu: bool) -> None:
        limit_kernel_cache()
        if not has_gpu:  # Ray leaves every GPU visible to a worker that it gave none
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        import torch

        torch.set_num_threads(threads)
        if has_gpu:
            disable_cudnn_attention()
            torch.set_default_device("cuda")

    def node(self) -> str:
        import ray

        return ray.get_runtime_context().get_node_id()

    def run(self, job: Callable[[], _Result]) -> _Result:
        try:
            return job()
        finally:
            return_freed_memory()


class _Call(NamedTuple):
    """An actor, and what it is doing."""

    actor: Any
    node: str | None = None  # None until the actor has started
    job: int | None = None


def run_all(
    cluster: Cluster, jobs: Sequence[Callable[[], _Result]], sizing: Sizing
) -> Generator[tuple[int, _Result | Crash], None, None]:
    """Yield each job's index and result as it comes. A job may be run more than once."""
    cluster.start()
    import ray

    count, spawn = _actor_pool(cluster, len(jobs), sizing)
    waiting, remaining = deque(range(len(jobs))), len(jobs)
    crashes: Counter[int | None] = Counter()  # by job, and under None those of starting actors
    idle: list[_Call] = []
    calls: dict[Any, _Call] = {}
    try:
        while remaining:
            for _ in range(count - len(calls) - len(idle)):
                actor = spawn()
                calls[actor.node.remote()] = _Call(actor)
            while idle and waiting:
                call, index = idle.pop(), waiting.popleft()
                calls[call.actor.run.remote(jobs[index])] = call._replace(job=index)

            call, result, death = _next_result(calls)
            if death is None:
                idle.append(_Call(call.actor, call.node or result))
            elif call.node is None or nodes.is_reachable(call.node):
                crashes[call.job] += 1
                cause = "ran out of memory" if is_out_of_memory(death) else "crashed or was killed"
                result = Crash(f"its worker {cause}")
            if crashes[None] > _MAX_FAILED_STARTS_PER_WORKER * count:
                raise TransientError(f"Ray's workers do not start ({describe(death or result)}).")
            if call.job is None:
                continue
            if death and crashes[call.job] < _MAX_CRASHES_PER_JOB:
                waiting.appendleft(call.job)
            else:
                remaining -= 1
                yield call.job, result
    finally:
        for call in [*idle, *calls.values()]:
            ray.kill(call.actor)


def _next_result(calls: dict[Any, _Call]) -> tuple[_Call, Any, Exception | None]:
    """Take the next call that ends: with its result, or with the error of its actor's death."""
    import ray

    has_worker = any(call.node for call in calls.values())
    ready, _ = ray.wait(list(calls), timeout=None if has_worker else _START_TIMEOUT_SECONDS)
    if not ready:
        raise TransientError(
            "The Ray cluster has had no free resources for a worker for half an hour."
        )
    call = calls.pop(ready[0])
    try:
        return call, ray.get(ready[0]), None
    except ray.exceptions.RayError as error:
        ray.kill(call.actor)
        if isinstance(error, ray.exceptions.RayTaskError) and not is_out_of_memory(error):
            raise error.cause from error
        return call, None, error


def _actor_pool(cluster: Cluster, jobs: int, sizing: Sizing) -> tuple[int, Callable[[], Any]]:
    """How many workers to keep, and how to start one."""
    import ray

    resources = ray.cluster_resources()
    cpus, gpus = int(resources.get("CPU", 0)), cluster.gpus() if sizing.per_gpu else 0
    capacity = min(cpus, int(resources.get("memory", 0) // _BYTES_PER_WORKER))
    count = min(cluster.workers or default_count(capacity, gpus, sizing), jobs)
    smallest = min((int(node["Resources"]["CPU"]) for node in nodes.working_nodes()), default=1)
    threads = max(1, min(cpus // count, smallest, _max_threads() or smallest))
    # A cluster may grow to take more workers than it has cores for. This machine cannot.
    oversubscribed = count > cpus and not cluster.address
    worker: Any = ray.remote(
        num_cpus=0 if oversubscribed else threads,
        num_gpus=1 / math.ceil(count / gpus) if gpus else 0,
    )(_Worker)
    return count, lambda: worker.remote(threads, gpus > 0)


def default_count(capacity: int, gpus: int, sizing: Sizing) -> int:
    """The number of workers, where `capacity` is how many the cores and the memory allow."""
    if gpus:
        return max(gpus, min(gpus * sizing.per_gpu, capacity))
    return max(1, min(capacity, sizing.max_on_cpus or capacity))


def _max_threads() -> int | None:
    setting = os.environ.get("OMP_NUM_THREADS", "")
    return int(setting) if setting.isdecimal() else None
