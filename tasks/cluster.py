"""An embedded Ray, started when a stage first needs it: on loopback, and calling nobody."""

import contextlib
import os
import site
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

_Result = TypeVar("_Result")
_BYTES_PER_WORKER = 2 * 2**30
_LONGEST_SOCKET_FOLDER = 16
# Ray reads these when it is imported.
_BEFORE_IMPORT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled:",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # binds to loopback
    # Without a dashboard Ray Train says this every second, to no purpose.
    "RAY_DEDUP_LOGS_SKIP_REGEX": "Failed to query Ray Train Controller actor state",
}
_LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"
_FOR_WORKERS = {
    "GLOO_SOCKET_IFNAME": _LOOPBACK,
    "NCCL_SOCKET_IFNAME": _LOOPBACK,
    # glibc would hand each large tensor back to the kernel, and fault it in again the next step.
    # Only its first arena can keep them, and Ray Train runs the loop in a second thread.
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(16 * 2**30),
}


class _Worker:
    """It outlives its jobs, so a model that a job caches is loaded once a worker."""

    def __init__(self, threads: int) -> None:
        import torch

        torch.set_num_threads(threads)

    def run(self, job: Callable[[], _Result]) -> _Result:
        return job()


class Cluster(contextlib.ExitStack):
    def __init__(self, workers: int | None) -> None:
        super().__init__()
        self.workers = workers

    def start(self) -> None:
        os.environ.update(_BEFORE_IMPORT)
        import ray

        if ray.is_initialized():
            return
        # Ray's sockets go in here, and a socket's path may have 107 bytes.
        parent = None if len(tempfile.gettempdir()) <= _LONGEST_SOCKET_FOLDER else "/tmp"
        home = self.enter_context(
            tempfile.TemporaryDirectory(prefix="tw-", dir=parent, ignore_cleanup_errors=True)
        )
        # Without this file in its home, Ray asks cloud metadata addresses where it is running.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        private = {"HOME": home, "PYTHONUSERBASE": site.getuserbase(), **_FOR_WORKERS}
        self.callback(ray.shutdown)
        # Workers import from the folder that Ray starts in; the user's may have its own tasks.py.
        with _environment(private), contextlib.chdir(home):
            ray.init(address="local", include_dashboard=False, _temp_dir=home)

    def run_all(
        self, jobs: Sequence[Callable[[], _Result]], most_workers: int | None = None
    ) -> Iterator[_Result]:
        """Run jobs on Ray workers, and yield the results as they come."""
        self.start()
        import ray

        resources = ray.cluster_resources()
        cpus = int(resources["CPU"])
        fitting = min(cpus, int(resources["memory"] // _BYTES_PER_WORKER), most_workers or cpus)
        count = min(self.workers or max(1, fitting), len(jobs))
        worker = ray.remote(num_cpus=1 if count <= cpus else 0)(_Worker)
        actors: list[Any] = [worker.remote(max(1, cpus // count)) for _ in range(count)]
        try:
            pool = ray.util.ActorPool(actors)
            yield from pool.map_unordered(lambda actor, job: actor.run.remote(job), list(jobs))
        except ray.exceptions.RayTaskError as error:
            raise error.cause from error
        finally:
            for actor in actors:
                ray.kill(actor)


@contextlib.contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            if name in before:
                os.environ[name] = before[name]
            else:
                del os.environ[name]
