"""Find what is damaged or missing: among a store's records, and the files that they need."""

from collections.abc import Iterator
from typing import NamedTuple

from storage import artifacts, layout, names, runs
from storage.records import Manifest, Output, Record, Reference
from storage.store import CorruptArtifactError, ForeignFileError, Store, is_record_file

_FROM_A_BACKUP = "restore it from a backup, or "
# By the folder of a record that cannot be read. Any other is written again when it is needed.
_REPAIRS = {
    "runs": "delete it and repeat its command before any gc, which reuses all that it made",
    "versions": "delete it and run `thenwhat evaluate`",
    "names": "delete it and repeat the run that trained its model",
    "artifacts": "rerun its stage as `thenwhat verify` says, or delete it if no run needs it",
    "sweeps": "delete it and run that sweep again",
    "ratings": "delete it and import the sheets again",
}


class Damage(NamedTuple):
    path: str
    flaw: str
    stage: str | None = None
    run: str | None = None  # one that `rerun` can repair it through
    stage_version: int | None = None
    repair: str | None = None  # if it is not by `rerun`


def find_damage(store: Store) -> list[Damage]:
    """Reads every record, and every file that is needed, once."""
    needed = [*_damage_to_what_is_needed(store)]
    records = [*unreadable_records(store), *_unreadable_sweeps_and_ratings(store)]
    traced = {damage.path for damage in needed}
    return [*needed, *(damage for damage in records if damage.path not in traced)]


def unreadable_records(store: Store) -> Iterator[Damage]:
    for path in layout.record_paths(store):
        if not _is_readable(store, path):
            yield _unreadable(path)


def _is_readable(store: Store, path: str) -> bool:
    try:
        record = store.read(path, layout.record_kind(path) or Record)
    except CorruptArtifactError as error:
        if isinstance(error, ForeignFileError) and not layout.record_kind(path):
            return True
        return path.startswith("artifacts/") and artifacts.has_later_attempt(store, path)
    match record:
        case Manifest():
            is_whole = artifacts.read_manifest(store, path) is not None
            return is_whole or artifacts.has_later_attempt(store, path)
        case runs.RunRecord():
            return path == runs.record_path(record.id)
        case names.Version():
            return path == names.version_path(record.name)
        case Output() if path.startswith("bases/"):
            files = record.files.get("model", [])
            return bool(files) and artifacts.is_named_by_content(files)
    return True


def _unreadable(path: str) -> Damage:
    how = _REPAIRS.get(path.partition("/")[0])
    repair = _FROM_A_BACKUP + how if how else "delete it; it is written again when it is needed"
    return Damage(path, "unreadable", repair=f"{repair} (if it is a file of yours, move it away)")


def _unreadable_sweeps_and_ratings(store: Store) -> Iterator[Damage]:
    """`gc` neither needs nor removes these."""
    for path in (path for folder in ("sweeps", "ratings") for path in store.files_under(folder)):
        if is_record_file(path) and not _is_readable(store, path):
            yield _unreadable(path)


def _damage_to_what_is_needed(store: Store) -> Iterator[Damage]:
    version_paths = map(names.version_path, names.version_names(store))
    pointer_paths = filter(layout.record_kind, store.files_under("names"))
    versions = (store.try_read(path, names.Version) for path in version_paths)
    pointers = (store.try_read(path, names.Pointer) for path in pointer_paths)
    waiting = [version.report for version in filter(None, versions)]
    waiting += (pointer.model for pointer in filter(None, pointers))
    last = next((run for run in runs.newest_first(store) if run.version), None)
    if last and last.version not in names.version_names(store):
        yield Damage(names.version_path(str(last.version)), "missing", "report", last.id)
    older: list[Reference] = []
    made_by: dict[tuple[str, str], str | None] = {}
    newest: set[str] = set()
    for run in runs.newest_first(store):
        for entry in run.stages:
            if result := entry.result:
                (older if entry.label in newest else waiting).append(result)
                newest.add(entry.label)
                # A run that only kept an older dataset could not make it again.
                if entry.state == "built" or (result.stage, result.artifact) not in made_by:
                    can_repair = result.stage not in run.obsolete_stages
                    made_by[result.stage, result.artifact] = run.id if can_repair else None

    visited, checked = set(), set()
    while waiting or older:
        # An older run's manifests must open, for `gc` to follow them. Its files are not needed.
        queue = waiting or older
        reference = queue.pop()
        if reference in visited:
            continue
        visited.add(reference)
        repair = reference.stage, made_by.get((reference.stage, reference.artifact))
        try:
            manifest = artifacts.load(store, reference)
        except CorruptArtifactError:
            yield Damage(reference.manifest_path, "missing or unreadable", *repair)
            continue
        queue += manifest.inputs.values()
        for file in manifest.all_files() if queue is waiting else []:
            if file.path not in checked and (flaw := store.check_file(file)):
                yield Damage(file.path, flaw, *repair, manifest.stage_version)
            checked.add(file.path)


def discard_damaged(store: Store, output: Output) -> bool:
    """Remove the damaged files, so that just their shards are redone. Says if there were any."""
    damaged = [file.path for file in output.all_files() if store.check_file(file)]
    store.remove(damaged)
    return bool(damaged)
