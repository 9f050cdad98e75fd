"""Find what is damaged or missing: among a store's records, and the files that they need."""

from collections.abc import Iterator
from typing import NamedTuple

from storage import artifacts, layout, names, runs
from storage.records import Manifest, Output, Record, Reference
from storage.store import CorruptArtifactError, ForeignFileError, Store, is_record_file

_FROM_A_BACKUP = "restore it from a backup, or "
# By the folder of a record that cannot be read. Any other is written again when it is needed.
_REPAIRS = {
    "runs": "delete it and repeat its command before any gc, which reuses all that it built",
    "versions": "delete it and run `thenwhat evaluate`",
    "names": "delete it and repeat the run that trained its model",
    "artifacts": "rerun its stage as `thenwhat verify` says, or delete it if no run needs it",
    "sweeps": "delete it and run that sweep again",
    "ratings": "delete it and import the sheets again",
}


class Damage(NamedTuple):
    path: str
    reason: str
    stage: str | None = None
    run: str | None = None  # one that `rerun` can repair it through
    stage_version: int | None = None
    repair: str | None = None  # if it is not by `rerun`


def find_damage(store: Store) -> list[Damage]:
    """Check every record, and every file that a version, a name or the newest results need."""
    needed = [*_missing_version(store), *_damaged_artifacts(store)]
    records = [*unreadable_records(store), *_unreadable_sweeps_and_ratings(store)]
    traced = {damage.path for damage in needed}
    return [*needed, *(damage for damage in records if damage.path not in traced)]


def unreadable_records(store: Store) -> Iterator[Damage]:
    for path in layout.record_paths(store):
        if not _is_readable(store, path):
            yield _unreadable(path)


def discard_damaged(store: Store, output: Output) -> bool:
    """Remove the damaged files, so that only their shards are rebuilt. Say if there were any."""
    damaged = [file.path for file in output.all_files() if store.check_file(file)]
    store.remove(damaged)
    return bool(damaged)


def _is_readable(store: Store, path: str) -> bool:
    try:
        record = store.read(path, layout.record_kind(path) or Record)
    except CorruptArtifactError as error:
        if isinstance(error, ForeignFileError) and not layout.record_kind(path):
            return True
        return path.startswith("artifacts/") and artifacts.has_later_attempt(store, path)
    match record:
        case Manifest():
            is_intact = artifacts.read_manifest(store, path) is not None
            return is_intact or artifacts.has_later_attempt(store, path)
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
    """Check the records that `gc` neither needs nor removes."""
    for path in (path for folder in ("sweeps", "ratings") for path in store.files_under(folder)):
        if is_record_file(path) and not _is_readable(store, path):
            yield _unreadable(path)


def _missing_version(store: Store) -> Iterator[Damage]:
    last = next((run for run in runs.newest_first(store) if run.version), None)
    if last and last.version not in names.version_names(store):
        yield Damage(names.version_path(str(last.version)), "missing", "report", last.id)


def _damaged_artifacts(store: Store) -> Iterator[Damage]:
    history = list(runs.newest_first(store))
    current, superseded = _named_artifacts(store), list[Reference]()
    labels = set()
    for entry in (entry for run in history for entry in run.stages):
        if entry.result:
            (superseded if entry.label in labels else current).append(entry.result)
            labels.add(entry.label)

    repairing_runs = _repairing_runs(history)
    visited, checked = set(), set()
    while current or superseded:
        # A superseded manifest must open, for `gc` to follow it. Its files are not needed.
        queue = current or superseded
        reference = queue.pop()
        if reference in visited:
            continue
        visited.add(reference)
        repair = reference.stage, repairing_runs.get((reference.stage, reference.artifact))
        try:
            manifest = artifacts.load(store, reference)
        except CorruptArtifactError:
            yield Damage(reference.manifest_path, "missing or unreadable", *repair)
            continue
        queue += manifest.inputs.values()
        for file in manifest.all_files() if queue is current else []:
            if file.path not in checked and (reason := store.check_file(file)):
                yield Damage(file.path, reason, *repair, manifest.stage_version)
            checked.add(file.path)


def _named_artifacts(store: Store) -> list[Reference]:
    """The reports and models that the readable versions and names point at."""
    version_paths = (names.version_path(name) for name in names.version_names(store))
    pointer_paths = (path for path in store.files_under("names") if layout.record_kind(path))
    versions = (store.try_read(path, names.Version) for path in version_paths)
    pointers = (store.try_read(path, names.Pointer) for path in pointer_paths)
    reports = [version.report for version in versions if version]
    return reports + [pointer.model for pointer in pointers if pointer]


def _repairing_runs(history: list[runs.RunRecord]) -> dict[tuple[str, str], str | None]:
    """By stage and artifact id, the run whose rerun would rebuild it, if any would."""
    run_ids: dict[tuple[str, str], str | None] = {}
    for run in history:
        for entry in run.stages:
            if entry.result is None:
                continue
            stage = entry.result.stage
            key = stage, entry.result.artifact
            # Prefer the run that built it: one that only kept an earlier dataset could not.
            if entry.state == "built" or key not in run_ids:
                run_ids[key] = None if stage in run.obsolete_stages else run.id
    return run_ids
