"""A Ray for one run: on loopback, closed to other users, and with no telemetry."""

import contextlib
import os
import secrets
import site
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from tasks.orphans import WORKDIR, watched_folder
from thenwhat.devices import usable_gpus
from thenwhat.environment import cache_home, usable_cpus

# A socket's path may have 103 bytes on macOS, and we and Ray add up to 84 to this.
_LONGEST_TEMP_DIR = 16
# Ray reads these when it is imported.
BEFORE_IMPORT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled:",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # binds to loopback
    "RAY_AUTH_MODE": "token",  # every user of the machine can reach loopback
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

    is_short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMP_DIR
    home = until_closed.enter_context(watched_folder(None if is_short else "/tmp"))
    # Without this file in its home, Ray asks cloud metadata addresses where it is running.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    (home / ".aws").symlink_to(Path.home() / ".aws")
    variables = {
        "HOME": str(home),
        "PYTHONUSERBASE": site.getuserbase(),
        "XDG_CACHE_HOME": cache_home(),
        "RAY_AUTH_TOKEN": secrets.token_hex(),  # the user's may be a whole team's
    }
    if gpus := usable_gpus():
        variables["CUDA_VISIBLE_DEVICES"] = ",".join(gpus)
    until_closed.callback(ray.shutdown)
    # Workers import from the folder that Ray starts in; the user's may have its own tasks.py.
    with _environment(variables | _FOR_WORKERS), contextlib.chdir(home / WORKDIR):
        ray.init(
            address="local",
            # Ray ignores CPU affinity, but knows of more kinds of container than we do.
            num_cpus=None if usable_cpus() == os.cpu_count() else usable_cpus(),
            num_gpus=len(gpus),
            include_dashboard=False,
            _temp_dir=str(home / "ray"),  # Ray makes it world-writable, so it needs a parent
        )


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
