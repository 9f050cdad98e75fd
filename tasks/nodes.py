"""Ask questions of a Ray cluster's nodes. Call these once Ray is joined."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import thenwhat
from storage.records import Record
from storage.store import Store
from thenwhat.devices import usable_gpus
from thenwhat.errors import InputError, PassingFault, ThenwhatError, describe

_Answer = TypeVar("_Answer")
_SECONDS_TO_ANSWER = 120


def working_nodes() -> list[dict[str, Any]]:
    import ray

    return [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]


def ask_each(
    question: Callable[[], _Answer], seconds: float | None = _SECONDS_TO_ANSWER
) -> dict[str, _Answer | Exception]:
    """Each node's answer, or what kept it from answering, by the node's name."""
    asked = {
        f"{node['NodeManagerHostname']}/{node['NodeID'][:6]}": _send(question, node["NodeID"])
        for node in working_nodes()
    }
    return {name: _receive(reference, seconds) for name, reference in sorted(asked.items())}


def answers(node_id: str) -> bool:
    """Ray's own list of the living is some seconds behind."""
    return _receive(_send(lambda: True, node_id), _SECONDS_TO_ANSWER) is True


def usable_gpu_count(node_id: str) -> int | None:
    """None if the node does not answer."""
    answer = _receive(_send(usable_gpus, node_id), _SECONDS_TO_ANSWER)
    return len(answer) if isinstance(answer, list) else None


def require_store_and_release(store: Store) -> None:
    with probe(store) as use_store:
        for question in (partial(_require_release, thenwhat.__version__), use_store):
            for name, answer in ask_each(question).items():
                if isinstance(answer, InputError | ImportError):
                    raise InputError(f"The Ray node {name} cannot take part: {describe(answer)}")


@contextmanager
def probe(store: Store) -> Iterator[Callable[[], str]]:
    """A question that a node can answer only if it has this very store, and may write to it."""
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
        own = f"{folder}/{uuid.uuid4().hex}.json"
        if not store.create(own, Record()) or store.create(own, Record(format=0)):
            raise InputError(f"{store.root} ignores conditional writes, which a store needs.")
    return "reads and writes"


def _require_release(release: str) -> None:
    if thenwhat.__version__ != release:
        raise InputError(f"it has thenwhat {thenwhat.__version__}, and this is {release}.")


def _send(question: Callable[[], object], node_id: str) -> Any:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    there = NodeAffinitySchedulingStrategy(node_id, soft=False)
    task: Any = ray.remote(num_cpus=0, max_retries=0)(lambda ask: ask())
    return task.options(scheduling_strategy=there).remote(question)


def _receive(reference: Any, seconds: float | None) -> Any:
    import ray

    try:
        return ray.get(reference, timeout=seconds)
    except ray.exceptions.RayTaskError as error:
        # A node without thenwhat cannot even unpack the question.
        if "ModuleNotFoundError" in str(error) and not isinstance(error.cause, ThenwhatError):
            return ImportError("thenwhat, or a library that it needs, is not installed there.")
        return error.cause
    except ray.exceptions.RayError as error:
        return PassingFault(f"It does not answer ({describe(error)}).")
