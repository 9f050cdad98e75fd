"""`thenwhat doctor`: check on every node what a long run will need."""

import shutil
import subprocess
import uuid
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from storage.artifacts import library_versions
from storage.identity import folder_digest
from tasks.runtime import nodes
from tasks.runtime.cluster import Cluster
from thenwhat.devices import usable_gpus
from thenwhat.errors import ThenwhatError, describe
from thenwhat.srl import BACKENDS
from training.jobs import run_smoke_test
from training.pretrained import PretrainedModel, copy_in, share

_ALL_NODES = "all"


class Finding(NamedTuple):
    """The result of one check on one node."""

    node: str
    check: str
    ok: bool
    detail: str


def examine(
    cluster: Cluster,
    labeller: str,
    bases: Iterable[PretrainedModel],
    zero_stage: int,
    prefetch: bool,
) -> Iterator[Finding]:
    """Run the cheap checks on each node and, if all pass, the base models and a training step."""
    cluster.join()
    with nodes.probe(cluster.store) as use_store:
        labeller_digest = folder_digest(BACKENDS[labeller].folder)
        checks: dict[str, Callable[[], str]] = {
            "versions": partial(_same_versions, library_versions()),
            "devices": _devices,
            "store": use_store,
            "labeller": partial(_same_labeller, labeller, labeller_digest),
        }
        findings = [
            finding for name, check in checks.items() for finding in _on_each_node(name, check)
        ]
    yield from findings
    if not findings:
        yield Finding(_ALL_NODES, "devices", False, "The cluster has no node with a CPU to give.")
    elif all(finding.ok for finding in findings):
        for base in {(base.name, base.revision): base for base in bases}.values():
            yield from _base_model(cluster, base, prefetch)
        yield from _smoke_test(cluster, zero_stage)


def _on_each_node(
    check: str, function: Callable[[], str], no_timeout: bool = False
) -> Iterator[Finding]:
    results = nodes.run_on_each(function, None) if no_timeout else nodes.run_on_each(function)
    for node, result in results.items():
        if isinstance(result, Exception):
            yield Finding(node, check, False, describe(result))
        else:
            yield Finding(node, check, True, result)


def _same_versions(expected: dict[str, str]) -> str:
    installed = dict.fromkeys(expected, "missing") | library_versions()
    differences = [
        f"{name} {installed[name]}, not {version}"
        for name, version in expected.items()
        if installed[name] != version
    ]
    if differences:
        raise ThenwhatError(f"It differs from the driver: {'; '.join(differences)}.")
    shown = ("thenwhat", "torch", "ray", "deepspeed")
    return ", ".join(f"{name} {installed.get(name, 'missing')}" for name in shown)


def _devices() -> str:
    import ray

    node_id = ray.get_runtime_context().get_node_id()
    [resources] = (node["Resources"] for node in ray.nodes() if node["NodeID"] == node_id)
    cpus, gpus = int(resources["CPU"]), int(resources.get("GPU", 0))
    if gpus and (usable := len(usable_gpus())) < gpus:
        raise ThenwhatError(
            f"It offers {gpus} GPUs, and torch can make a CUDA tensor on {usable}: check its "
            f"driver and its build of torch, or start Ray there with --num-gpus {usable}."
        )
    if gpus and shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=name,memory.total", "--format=csv,noheader"]
        kinds = sorted(set(subprocess.check_output(query, text=True).splitlines()))
        return f"{cpus} CPUs, {gpus} GPUs ({'; '.join(kinds)})"
    return f"{cpus} CPUs, {gpus} GPUs"


def _same_labeller(name: str, digest: str) -> str:
    BACKENDS[name].require()
    if folder_digest(BACKENDS[name].folder) != digest:
        raise ThenwhatError(f"Its {name} has other weights than the driver's.")
    return name


def _base_model(cluster: Cluster, base: PretrainedModel, prefetch: bool) -> Iterator[Finding]:
    label = f"{base.name} at {base.revision[:12]}"
    if base.on_hub and not prefetch and not copy_in(cluster.store, base.name):
        detail = f"{label} will come through the driver; --prefetch puts it in the store now"
        yield Finding(_ALL_NODES, "base model", True, detail)
        return
    fetch = share(base, cluster.store).fetch if prefetch or cluster.address else base.fetch
    yield from _on_each_node("base model", partial(_fetched, fetch, label), no_timeout=True)


def _fetched(fetch: Callable[[], object], label: str) -> str:
    fetch()
    return label


def _smoke_test(cluster: Cluster, zero_stage: int) -> Iterator[Finding]:
    """Try an all-reduce and a checkpoint, with a rank on every GPU, or else on every node."""
    from training.launcher import launch

    store, work = cluster.store, f"drafts/probe-{uuid.uuid4().hex}"
    gpus = cluster.gpus()
    ranks = gpus or max(cluster.workers or 1, len(nodes.working_nodes()))
    failure = None
    try:
        job = partial(run_smoke_test, zero_stage, store, work)
        launch(job, ranks, gpus > 0, store, work, not cluster.address)
    except Exception as error:
        failure = describe(error)
    reduced = "all-reduce" in store.names_in(work)
    store.remove(store.files_under(work))
    detail = f"world size {ranks}" if reduced else str(failure)
    yield Finding(_ALL_NODES, "all-reduce", reduced, detail)
    if reduced:
        yield Finding(_ALL_NODES, "checkpoint", not failure, failure or f"ZeRO {zero_stage}")
