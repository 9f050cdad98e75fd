"""Ray, started or joined when a stage first needs it: the user's cluster, or an embedded one."""

import contextlib
import os
import secrets
import signal
import site
import socket
import sys
import tempfile
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from storage.store import Store
from tasks.runtime import nodes
from tasks.runtime.display import current_display
from tasks.runtime.orphans import WORKDIR, watched_folder
from thenwhat.devices import usable_gpus
from thenwhat.environment import SUPPORTED_PLATFORMS, cache_home, usable_cpus
from thenwhat.errors import InputError, ThenwhatError, TransientError

_CONNECT_TIMEOUT_SECONDS = 10
# A socket's path may have 103 bytes on macOS, and we and Ray add up to 84 to this.
_MAX_TEMP_DIR_BYTES = 16
# For an embedded Ray, which reads these when it is imported.
_BEFORE_IMPORT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled:",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # binds to loopback
    "RAY_AUTH_MODE": "token",  # every user of the machine can reach loopback
    # A process for each training launch, which waits for notices that only a cloud's nodes get.
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",
}
LOOPBACK_INTERFACE = "lo0" if sys.platform == "darwin" else "lo"
_WORKER_ENVIRONMENT = {
    "GLOO_SOCKET_IFNAME": LOOPBACK_INTERFACE,
    "NCCL_SOCKET_IFNAME": LOOPBACK_INTERFACE,
    # glibc would hand each large tensor back to the kernel, and fault it in again the next step.
    # Only its first arena can keep them, and Ray Train runs the loop in a second thread.
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(16 * 2**30),
}


def require_ray() -> None:
    """Refuse to start a pipeline where it cannot run. pyproject.toml installs no Ray there."""
    if sys.platform == "win32" or not find_spec("ray"):
        raise ThenwhatError(f"The pipeline needs Ray, and so {SUPPORTED_PLATFORMS}.")


def check_address(address: str | None) -> str | None:
    """The address of the user's cluster, or None for an embedded one."""
    if not address or address == "local":
        return None
    host, _, port = address.rpartition(":")
    is_port = port.isdecimal() and len(port) <= 5 and int(port) < 2**16
    if address != "auto" and not (host and is_port and "/" not in host):
        raise InputError(
            "--ray takes the head's HOST:PORT, auto or local: run this on a node of the cluster."
        )
    return address


class Cluster(contextlib.ExitStack):
    """A run's Ray. Nothing starts until `start` or `join`, and leaving the block shuts it down."""

    def __init__(self, store: Store, workers: int | None, address: str | None) -> None:
        super().__init__()
        self.store = store
        self.workers = workers
        self.address = address
        self._checked = not address
        self._terminated = False
        self._usable_gpus: dict[str, int] = {}  # GPUs, by node id

    def start(self) -> None:
        """Join Ray and, on the user's cluster, check once that every node can take part."""
        with current_display.get().progress("start Ray", 0):
            self.join()
        if not self._checked:
            nodes.require_store_and_version(self.store)
            self._checked = True

    def gpus(self) -> int:
        """How many of Ray's GPUs torch can use. Call it once Ray is joined."""
        gpu_nodes = [node for node in nodes.working_nodes() if node["Resources"].get("GPU")]
        offered = {node["NodeID"]: int(node["Resources"]["GPU"]) for node in gpu_nodes}
        if not self.address:  # an embedded Ray was given only usable ones
            return sum(offered.values())
        for node_id in offered.keys() - self._usable_gpus.keys():
            if (count := nodes.usable_gpu_count(node_id)) is not None:
                self._usable_gpus[node_id] = count
        usable = {
            node_id: min(count, self._usable_gpus.get(node_id, count))
            for node_id, count in offered.items()
        }
        for node in gpu_nodes if any(usable.values()) else []:
            # Ray would place a worker on one of these as readily as on a good one.
            if (count := usable[node["NodeID"]]) < offered[node["NodeID"]]:
                raise InputError(
                    f"The Ray node {node['NodeManagerHostname']} offers more GPUs than torch can "
                    f"use there: start it with --num-gpus {count}."
                )
        return sum(usable.values())

    def join(self) -> None:
        """Connect to the user's cluster, or start an embedded one."""
        # Without a dashboard Ray Train says this every second, to no purpose.
        os.environ["RAY_DEDUP_LOGS_SKIP_REGEX"] = "Failed to query Ray Train Controller actor state"
        if not self.address:
            os.environ.update(_BEFORE_IMPORT)
        import ray

        if ray.is_initialized():
            return
        # Ray would record the command line, which may hold a secret or a name that is not UTF-8.
        ray._private.utils.get_entrypoint_name = lambda: "thenwhat"
        self.callback(self._restore_sigterm, signal.getsignal(signal.SIGTERM))
        _reset_token_cache()
        self.callback(_reset_token_cache)
        if self.address:
            self._connect(self.address)
        else:
            _start_embedded(self)
        signal.signal(signal.SIGTERM, self._interrupt)

    def _interrupt(self, *_: object) -> None:
        """Ray's handler aborts the process in 3 s, and its waits swallow what Prefect's raises."""
        self._terminated = True
        raise KeyboardInterrupt

    def _restore_sigterm(self, handler: Any) -> None:
        """Now that Ray is gone, Prefect can tell a cancelled run from a crashed one."""
        signal.signal(signal.SIGTERM, handler)
        if self._terminated:
            self._terminated = False
            signal.raise_signal(signal.SIGTERM)

    def _connect(self, address: str) -> None:
        import ray

        _require_listener(address)
        self.callback(ray.shutdown)
        # Workers import from the folder that the driver is in; the user's may have a tasks.py.
        with tempfile.TemporaryDirectory() as empty, contextlib.chdir(empty):
            ray.init(address=address)


def _start_embedded(until_closed: contextlib.ExitStack) -> None:
    """Start a Ray for one run: on loopback, closed to other users, and with no telemetry."""
    import ray

    is_short = len(os.fsencode(tempfile.gettempdir())) <= _MAX_TEMP_DIR_BYTES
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
    with _environment(variables | _WORKER_ENVIRONMENT), contextlib.chdir(home / WORKDIR):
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


def _reset_token_cache() -> None:
    """Ray keeps a token for the life of the process, though each cluster has its own."""
    # Ray has no public way. Should this one go, a process can still join its first cluster.
    with contextlib.suppress(ImportError, AttributeError):
        from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

        AuthenticationTokenLoader.instance().reset_cache()


def _require_listener(address: str) -> None:
    """Ray itself would keep retrying for many minutes."""
    if address != "auto":
        host, _, port = address.rpartition(":")
        try:
            socket.create_connection(
                (host.strip("[]"), int(port)), _CONNECT_TIMEOUT_SECONDS
            ).close()
        except OSError as error:
            reason = error.strerror or error
            raise TransientError(f"No Ray cluster answers at {address} ({reason}).") from None
