"""Find what is damaged or missing among the files that a store's runs, names and versions need."""

from collections.abc import Iterator
from typing import NamedTuple

from storage import artifacts, names, runs
from storage.records import Output, Record, Reference
from storage.store import DamageError, Store


class Damage(NamedTuple):
    path: str
    flaw: str
    stage: str | None = None
    run: str | None = None  # one that `rerun` can repair it through
    stage_version: int | None = None


def find_damage(store: Store) -> Iterator[Damage]:
    """Reads every file that is needed, once."""
    waiting: list[Reference] = []
    for path, kind in (names.record_paths(store) | _kept_for_good(store)).items():
        try:
            match store.read(path, kind):
                case names.Version(report=root) | names.Pointer(model=root):
                    waiting.append(root)
        except DamageError:
            yield Damage(path, "unreadable")
    last = next((run for run in runs.newest_first(store) if run.version), None)
    if last and (path := names.version_path(str(last.version))) not in names.record_paths(store):
        yield Damage(path, "missing", "report", last.id)
    made_by: dict[tuple[str, str], str] = {}
    newest: set[str] = set()
    for run in runs.newest_first(store):
        for entry in run.stages:
            if result := entry.result:
                waiting += [] if entry.label in newest else [result]
                newest.add(entry.label)
                # A run that only kept an older dataset could not make it again.
                if entry.state == "built" or (result.stage, result.artifact) not in made_by:
                    made_by[result.stage, result.artifact] = run.id

    visited, checked = set(), set()
    while waiting:
        reference = waiting.pop()
        if reference in visited:
            continue
        visited.add(reference)
        repair = reference.stage, made_by.get((reference.stage, reference.artifact))
        try:
            manifest = artifacts.load(store, reference)
        except DamageError:
            yield Damage(artifacts.manifest_path(reference), "missing or unreadable", *repair)
            continue
        waiting += manifest.inputs.values()
        for file in manifest.every_file():
            if file.path not in checked and (flaw := store.flaw_of(file)):
                yield Damage(file.path, flaw, *repair, manifest.stage_version)
            checked.add(file.path)


def _kept_for_good(store: Store) -> dict[str, type[Record]]:
    paths = (path for folder in ("sweeps", "ratings") for path in store.files_under(folder))
    return {path: Record for path in paths if path.endswith(".json")}


def discard_damaged(store: Store, output: Output) -> bool:
    """Remove the damaged files, so that just their shards are redone. Says if there were any."""
    damaged = [file.path for file in output.every_file() if store.flaw_of(file)]
    store.remove(damaged)
    return bool(damaged)
