"""Remove from a store what no name, kept version or run needs, of the files that it wrote."""

import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from typing import NamedTuple

from storage import artifacts, layout, leases, names, runs
from storage.records import Output
from storage.store import Store
from storage.verify import unreadable_records
from thenwhat.errors import ThenwhatError, is_full_disk

LEASE = "gc"  # a run that starts waits for it
_RESUMABLE_DAYS = 30  # for which an unfinished stage keeps its shards and checkpoints
# In the order of removal: a record goes before the files that it points at.
_FOLDERS = (
    "versions",
    "reports",
    "runs",
    "artifacts",
    "pool",
    "locations",
    "data",
    "models",
    "checkpoints",
    "tensorboard",
    "drafts",
    "logs",
    "leases",
)


class Garbage(NamedTuple):
    files: dict[str, int]  # with their sizes
    blocked_by: str | None = None  # the live run for whose sake nothing is removed


def collect(store: Store, keep_versions: int | None, min_age: float, dry_run: bool) -> Garbage:
    """Remove the garbage that is over `min_age` seconds old. By default every version is kept."""
    if dry_run:
        return _find(store, keep_versions, min_age)
    with ExitStack() as stack:
        try:
            stack.enter_context(leases.hold(store, LEASE))
        except OSError as error:
            # With no room for a lease there is none for a new run either.
            if not is_full_disk(error):
                raise
        garbage = _find(store, keep_versions, min_age)
        store.remove(garbage.files)
    return garbage


def _find(store: Store, keep_versions: int | None, min_age: float) -> Garbage:
    history = list(runs.newest_first(store))
    # A live run may yet reuse anything that the store holds.
    if live := next((run for run in history if run.is_live()), None):
        return Garbage({}, live.id)
    # What an unreadable record refers to would look like garbage.
    if damage := next(unreadable_records(store), None):
        raise ThenwhatError(
            f"Nothing was removed, since {store.path(damage.path)} is damaged. To repair it, "
            f"{damage.repair}. `thenwhat verify` lists all the damage."
        )
    files_of = {path: _files_of(store, path) for path in layout.record_paths(store)}
    files = {path: info for folder in _FOLDERS for path, info in store.files_under(folder).items()}
    young = {path for path, info in files.items() if time.time() - info.modified < min_age}
    kept = young | _needed_paths(store, history, files, young, keep_versions)
    for path, listed in files_of.items():
        if path in kept or path.startswith("bases/"):
            kept |= listed
    # A shard stays in the cache for as long as its files stay.
    kept |= {path for path in files_of if path.startswith("pool/") and files_of[path] <= kept}
    unneeded = {path: info for path, info in files.items() if path not in kept}
    owned = layout.owned_files(store, unneeded, set().union(*files_of.values()))
    return Garbage({path: info.size for path, info in owned.items()})


def _needed_paths(
    store: Store,
    history: list[runs.RunRecord],
    paths: Collection[str],
    young: set[str],
    keep_versions: int | None,
) -> set[str]:
    """What the unfinished stages, the kept versions and runs, and the named models refer to."""
    needed = {path for path in paths if path.startswith(f"leases/{LEASE}/")}
    run_ids, artifact_ids = set(), set()
    for run_id, entry in _unfinished(history):
        run_ids.add(run_id)
        artifact_ids.add(entry.artifact)
        prefixes = f"pool/{entry.stage}/", f"checkpoints/{entry.artifact}-"
        needed |= {path for path in paths if path.startswith(prefixes)}

    roots = [pointer.model for pointer in names.pointers(store)]
    for version in _versions_to_keep(store, keep_versions, young):
        needed |= {names.version_path(version.name), names.page_path(version.name)}
        run_ids.add(version.run)
        roots.append(version.report)
    for run in _runs_to_keep(history, run_ids, young):
        needed |= {runs.record_path(run.id), runs.log_path(run.id)}
        roots += [entry.result for entry in run.stages if entry.result]

    for manifest in artifacts.ancestry(store, roots):
        needed |= {manifest.reference().manifest_path, artifacts.locations_path(manifest.artifact)}
        needed |= {file.path for file in manifest.all_files()}
        artifact_ids.add(manifest.artifact)
    curves = (path for path in paths if path.startswith("tensorboard/"))
    return needed | {path for path in curves if path.split("/")[-2] in artifact_ids}


def _versions_to_keep(store: Store, count: int | None, young: set[str]) -> list[names.Version]:
    """The newest `count`, the young ones, and `latest`, which may be an older one."""
    versions = names.versions(store)
    if not (versions and count):
        return versions
    newest = [*versions[-count:], names.find_version(store, names.LATEST)]
    return [
        version
        for version in versions
        if version in newest or names.version_path(version.name) in young
    ]


def _runs_to_keep(
    history: list[runs.RunRecord], needed: set[str], young: set[str]
) -> list[runs.RunRecord]:
    """The needed and young runs, and the newest to build each stage, which the next starts from."""
    kept: list[runs.RunRecord] = []
    built_later: set[str] = set()
    for run in history:
        built = {entry.stage for entry in run.stages if run.has_built(entry.stage)}
        if not kept or built - built_later or run.id in needed or runs.record_path(run.id) in young:
            kept.append(run)
        built_later |= built
    return kept


def _unfinished(history: list[runs.RunRecord]) -> Iterator[tuple[str, runs.StageRecord]]:
    """Each stage that may be resumed, with its run: it is recent, and no later run finished it."""
    finished = set()
    for run in history:
        recent = run is history[0] or run.id > runs.new_run_id(days_ago=_RESUMABLE_DAYS)
        for entry in run.stages:
            if entry.result:
                finished.add(entry.artifact)
            elif recent and entry.state in ("failed", "paused") and entry.artifact not in finished:
                yield run.id, entry


def _files_of(store: Store, path: str) -> set[str]:
    """The files that the record at this path lists."""
    kind = layout.record_kind(path)
    output = store.try_read(path, kind) if kind and issubclass(kind, Output) else None
    return {file.path for file in output.all_files()} if output else set()
