"""Remove from a store what no name, kept version or run needs, of the files that it wrote."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import NamedTuple

from storage import artifacts, layout, leases, names, runs
from storage.records import Output
from storage.store import Store
from storage.verify import unreadable_records
from thenwhat.errors import ThenwhatError, is_full_disk

LEASE = "gc"  # a run that starts waits for it
_DAYS_TO_GO_ON = 30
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
    blocked_by: str | None = None  # a live run


def collect(store: Store, keep_versions: int | None, min_age: float, dry_run: bool) -> Garbage:
    """`min_age` is in seconds. With no `keep_versions`, every version is kept."""
    if dry_run:
        return _find(store, keep_versions, min_age)
    with ExitStack() as holding:
        try:
            holding.enter_context(leases.hold(store, LEASE))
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
    listed = {path: one for folder in _FOLDERS for path, one in store.files_under(folder).items()}
    young = {path for path, one in listed.items() if time.time() - one.modified < min_age}
    kept = young | {path for path in listed if path.startswith(f"leases/{LEASE}/")}
    needed_runs, needed_artifacts = set(), set()
    for run_id, entry in _unfinished(history):
        needed_runs.add(run_id)
        needed_artifacts.add(entry.artifact)
        work = f"pool/{entry.stage}/", f"checkpoints/{entry.artifact}-"
        kept |= {path for path in listed if path.startswith(work)}

    versions = names.versions(store)
    newest = versions[-keep_versions:] if keep_versions else versions
    newest = [*newest, names.find_version(store, names.LATEST)] if versions else []
    versions = [v for v in versions if v in newest or names.version_path(v.name) in young]
    kept |= {path(v.name) for v in versions for path in (names.version_path, names.page_path)}
    kept_runs = _runs_to_keep(history, needed_runs | {version.run for version in versions}, young)
    kept |= {path(run.id) for run in kept_runs for path in (runs.record_path, runs.log_path)}

    roots = [version.report for version in versions] + [p.model for p in names.pointers(store)]
    roots += [entry.result for run in kept_runs for entry in run.stages if entry.result]
    for manifest in artifacts.ancestry(store, roots):
        kept |= {manifest.reference().manifest_path}
        kept |= {artifacts.locations_path(manifest.artifact)}
        kept |= {file.path for file in manifest.all_files()}
        needed_artifacts.add(manifest.artifact)
    boards = (path for path in listed if path.startswith("tensorboard/"))
    kept |= {path for path in boards if path.split("/")[-2] in needed_artifacts}
    for path, files in files_of.items():
        if path in kept or path.startswith("bases/"):
            kept |= files
    # A shard stays findable for as long as its files stay.
    kept |= {path for path in files_of if path.startswith("pool/") and files_of[path] <= kept}
    unneeded = {path: one for path, one in listed.items() if path not in kept}
    own = layout.own_files(store, unneeded, set().union(*files_of.values()))
    return Garbage({path: one.size for path, one in own.items()})


def _runs_to_keep(
    history: list[runs.RunRecord], needed: set[str], young: set[str]
) -> list[runs.RunRecord]:
    """Among them is the newest that made each stage, which the next one may start from."""
    kept: list[runs.RunRecord] = []
    made: set[str] = set()
    for run in history:
        own = {entry.stage for entry in run.stages if run.has_built(entry.stage)}
        if not kept or own - made or run.id in needed or runs.record_path(run.id) in young:
            kept.append(run)
        made |= own
    return kept


def _unfinished(history: list[runs.RunRecord]) -> Iterator[tuple[str, runs.StageRecord]]:
    """Each stage that did not finish, unless a later run did finish it or it lay for a month."""
    finished = set()
    for run in history:
        recent = run is history[0] or run.id > runs.new_run_id(days_ago=_DAYS_TO_GO_ON)
        for entry in run.stages:
            if entry.result:
                finished.add(entry.artifact)
            elif recent and entry.state in ("failed", "paused") and entry.artifact not in finished:
                yield run.id, entry


def _files_of(store: Store, path: str) -> set[str]:
    kind = layout.record_kind(path)
    output = store.try_read(path, kind) if kind and issubclass(kind, Output) else None
    return {file.path for file in output.all_files()} if output else set()
