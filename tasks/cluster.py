"""Ray, started or joined when a stage first needs it: the user's cluster, or an embedded one."""

import contextlib
import os
import signal
import socket
import sys
import tempfile
from importlib.util import find_spec
from typing import Any

from storage.store import Store
from tasks import embedded_ray, nodes
from thenwhat.environment import SUPPORTED_PLATFORMS
from thenwhat.errors import InputError, PassingFault, ThenwhatError

_SECONDS_TO_CONNECT = 10


def require_ray() -> None:
    """Refuse to start a pipeline where it cannot run. pyproject.toml installs no Ray there."""
    if sys.platform == "win32" or not find_spec("ray"):
        raise ThenwhatError(f"The pipeline needs Ray, and so {SUPPORTED_PLATFORMS}.")


def check_address(address: str | None) -> str | None:
    """The address of the user's cluster, or None for an embedded one."""
    if not address or address == "local":
        return None
    host, _, port = address.rpartition(":")
    if address != "auto" and not (host and port.isdigit() and "/" not in host):
        raise InputError(
            "--ray takes the head's HOST:PORT, auto or local: run this on a node of the cluster."
        )
    return address


class Cluster(contextlib.ExitStack):
    def __init__(self, store: Store, workers: int | None, address: str | None) -> None:
        super().__init__()
        self.store = store
        self.workers = workers
        self.address = address
        self._checked = not address
        self._terminated = False
        self._usable: dict[str, int] = {}  # GPUs, by node id

    def start(self) -> None:
        self.join()
        if not self._checked:
            nodes.require_store_and_release(self.store)
            self._checked = True

    def gpus(self) -> int:
        """How many of Ray's GPUs torch can use. Call it once Ray is joined."""
        offering = [node for node in nodes.working_nodes() if node["Resources"].get("GPU")]
        offered = {node["NodeID"]: int(node["Resources"]["GPU"]) for node in offering}
        if not self.address:  # an embedded Ray was given only usable ones
            return sum(offered.values())
        for node_id in offered.keys() - self._usable.keys():
            if (count := nodes.usable_gpu_count(node_id)) is not None:
                self._usable[node_id] = count
        usable = {
            node_id: min(count, self._usable.get(node_id, count))
            for node_id, count in offered.items()
        }
        for node in offering if any(usable.values()) else []:
            # Ray would place a worker on one of these as readily as on a good one.
            if (count := usable[node["NodeID"]]) < offered[node["NodeID"]]:
                raise InputError(
                    f"The Ray node {node['NodeManagerHostname']} offers more GPUs than torch can "
                    f"use there: start it with --num-gpus {count}."
                )
        return sum(usable.values())

    def join(self) -> None:
        # Without a dashboard Ray Train says this every second, to no purpose.
        os.environ["RAY_DEDUP_LOGS_SKIP_REGEX"] = "Failed to query Ray Train Controller actor state"
        if not self.address:
            os.environ.update(embedded_ray.BEFORE_IMPORT)
        import ray

        if ray.is_initialized():
            return
        self.callback(self._restore_sigterm, signal.getsignal(signal.SIGTERM))
        _reset_token_cache()
        self.callback(_reset_token_cache)
        if self.address:
            self._connect(self.address)
        else:
            embedded_ray.start(self)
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


def _reset_token_cache() -> None:
    """Ray keeps a token for the life of the process, though each cluster has its own."""
    # Ray has no public way. Should this one go, a process can still join its first cluster.
    with contextlib.suppress(ImportError, AttributeError):
        from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

        AuthenticationTokenLoader.instance().reset_cache()


def _require_listener(address: str) -> None:
    """Ray itself would go on trying for many minutes."""
    if address != "auto":
        host, _, port = address.rpartition(":")
        try:
            socket.create_connection((host.strip("[]"), int(port)), _SECONDS_TO_CONNECT).close()
        except OSError as error:
            reason = error.strerror or error
            raise PassingFault(f"No Ray cluster answers at {address} ({reason}).") from None
