"""A Ray of the run's own: on loopback, and calling nobody."""

import contextlib
import os
import site
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from tasks.orphans import end_with_this_process
from thenwhat.devices import usable_gpus
from thenwhat.environment import cache_home

_LONGEST_SOCKET_FOLDER = 16
# Ray reads these when it is imported.
BEFORE_IMPORT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled:",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # binds to loopback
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


def start(until_closed: contextlib.ExitStack) -> None:
    import ray

    # Ray's sockets go in here, and a socket's path may have 107 bytes.
    parent = None if len(tempfile.gettempdir()) <= _LONGEST_SOCKET_FOLDER else "/tmp"
    home = until_closed.enter_context(
        tempfile.TemporaryDirectory(prefix="tw-", dir=parent, ignore_cleanup_errors=True)
    )
    # Without this file in its home, Ray asks cloud metadata addresses where it is running.
    Path(home, "ray_bootstrap_config.yaml").write_text("{}")
    Path(home, ".aws").symlink_to(Path.home() / ".aws")
    private = {"HOME": home, "PYTHONUSERBASE": site.getuserbase(), "XDG_CACHE_HOME": cache_home()}
    if gpus := usable_gpus():
        private["CUDA_VISIBLE_DEVICES"] = ",".join(gpus)
    until_closed.callback(ray.shutdown)
    # Workers import from the folder that Ray starts in; the user's may have its own tasks.py.
    with _environment(private | _FOR_WORKERS), contextlib.chdir(home):
        ray.init(address="local", num_gpus=len(gpus), include_dashboard=False, _temp_dir=home)
    until_closed.callback(end_with_this_process("agent"))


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
