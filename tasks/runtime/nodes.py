"""Run checks on a Ray cluster's nodes. Call these once Ray is joined."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import thenwhat
from storage.records import Record
from storage.store import Store
from thenwhat.devices import usable_gpus
from thenwhat.errors import InputError, ThenwhatError, TransientError, describe

_Result = TypeVar("_Result")
_TIMEOUT_SECONDS = 120


def working_nodes() -> list[dict[str, Any]]:
    """The live nodes that offer CPUs."""
    import ray

    return [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]


def run_on_each(
    function: Callable[[], _Result], timeout: float | None = _TIMEOUT_SECONDS
) -> dict[str, _Result | Exception]:
    """Each node's result or exception, by the node's name."""
    references = {
        f"{node['NodeManagerHostname']}/{node['NodeID'][:6]}": _submit(function, node["NodeID"])
        for node in working_nodes()
    }
    return {name: _result_of(reference, timeout) for name, reference in sorted(references.items())}


def is_reachable(node_id: str) -> bool:
    """Whether a node answers now. Ray's own list of live nodes is some seconds behind."""
    return _result_of(_submit(lambda: True, node_id), _TIMEOUT_SECONDS) is True


def usable_gpu_count(node_id: str) -> int | None:
    """How many GPUs torch can use on a node, or None if it does not answer."""
    result = _result_of(_submit(usable_gpus, node_id), _TIMEOUT_SECONDS)
    return len(result) if isinstance(result, list) else None


def require_store_and_version(store: Store) -> None:
    """Refuse a cluster with a node that lacks the store, or has another version of thenwhat."""
    with probe(store) as use_store:
        for function in (partial(_require_version, thenwhat.__version__), use_store):
            for name, result in run_on_each(function).items():
                if isinstance(result, InputError | ImportError):
                    raise InputError(f"The Ray node {name} cannot take part: {describe(result)}")


@contextmanager
def probe(store: Store) -> Iterator[Callable[[], str]]:
    """Yield a check that a node passes only if it sees this same store, and can write to it."""
    folder = f"drafts/probe-{uuid.uuid4().hex}"
    store.create(f"{folder}/driver.json", Record())
    try:
        yield partial(_use_store, store, folder)
    finally:
        store.remove(store.files_under(folder))


def _use_store(store: Store, folder: str) -> str:
    with store.opening():
        if store.read(f"{folder}/driver.json", Record) is None:
            raise InputError(
                f"it cannot see the store {store.root}, "
                "which must be on S3 or on a file system that every node mounts at that path."
            )
        path = f"{folder}/{uuid.uuid4().hex}.json"
        if not store.create(path, Record()) or store.create(path, Record(format=0)):
            raise InputError(f"{store.root} ignores conditional writes, which a store needs.")
    return "reads and writes"


def _require_version(version: str) -> None:
    if thenwhat.__version__ != version:
        raise InputError(f"it has thenwhat {thenwhat.__version__}, and this is {version}.")


def _submit(function: Callable[[], object], node_id: str) -> Any:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    affinity = NodeAffinitySchedulingStrategy(node_id, soft=False)
    task: Any = ray.remote(num_cpus=0, max_retries=0)(lambda call: call())
    return task.options(scheduling_strategy=affinity).remote(function)


def _result_of(reference: Any, timeout: float | None) -> Any:
    import ray

    try:
        return ray.get(reference, timeout=timeout)
    except ray.exceptions.RayTaskError as error:
        # A node without thenwhat cannot even unpickle the function.
        if "ModuleNotFoundError" in str(error) and not isinstance(error.cause, ThenwhatError):
            return ImportError("thenwhat, or a library that it needs, is not installed there.")
        return error.cause
    except ray.exceptions.RayError as error:
        return TransientError(f"It does not answer ({describe(error)}).")
