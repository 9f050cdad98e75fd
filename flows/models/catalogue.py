"""What is known of each model that can be named. No weights are read."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from storage import artifacts, names
from storage.folders import folder_of, local_folder, stored_model
from storage.model_lookup import named_folder
from storage.records import Manifest
from storage.store import Store
from tasks.report.scores import scores_of
from thenwhat.models import SHIPPED, is_exported, spec_in
from thenwhat.models.record import ModelRecord, Score, Scores, read_scores
from training.provenance import record_in, record_of


class Entry(NamedTuple):
    names: list[str]  # all that `--model` takes for it, besides its folder
    folder: str  # a path, or in a remote store a URL
    record: ModelRecord
    scores: Scores


def shipped_entries() -> list[Entry]:
    return [_in_folder(folder, [name]) for name, folder in SHIPPED.items()]


def store_entries(store: Store) -> list[Entry]:
    """Each model that has a name or is in a version: the named ones, and then the newest first."""
    versions = names.versions(store)
    candidates = [(name, names.named_model(store, name)) for name in names.model_names(store)]
    for version in reversed(versions):
        for reference in version.models.values():
            name = version.name if reference == names.main_model(version) else ""
            candidates.append((name, artifacts.try_load(store, reference)))
    entries: dict[str, Entry] = {}
    for name, model in candidates:
        if model and model.digest not in entries:
            entries[model.digest] = _in_store(store, model, versions)
        if model and name:
            entries[model.digest].names.append(name)
    return list(entries.values())


def find(name: str, store_url: str) -> tuple[Entry, Path]:
    """The model that `--model NAME` means, and a folder on this machine with its files."""
    folder = named_folder(name, store_url)
    spec_in(folder)
    stored = stored_model(folder)
    if names.could_name_a_model(name) and not is_exported(Path(name)):
        store = Store(store_url)
        stored = store, names.find_manifest(store, name)
    if stored is None:
        return _in_folder(folder, [name]), folder
    store, model = stored
    entry = _in_store(store, model, names.versions(store))._replace(names=[name])
    return entry, local_folder(store, model.files["model"])


def as_scores(rows: Iterable[Mapping[str, Any]]) -> Scores:
    """Keep what describes a measurement, from rows of the view `scores`."""
    present = ({key: value for key, value in row.items() if value is not None} for row in rows)
    return Scores(scores=[Score.model_validate(row) for row in present])


def _in_folder(folder: Path, model_names: list[str]) -> Entry:
    return Entry(model_names, str(folder.absolute()), record_in(folder), read_scores(folder))


def _in_store(store: Store, model: Manifest, versions: Sequence[names.Version]) -> Entry:
    """Its scores on each benchmark are those of the newest version that ran it."""
    system, by_benchmark = model.config["model"], {}
    for version in versions:
        reference = version.models.get(system)
        if reference and reference.digest == model.digest:
            rows = [row for row in _scores_if_kept(store, version) if row["system"] == system]
            for benchmark in dict.fromkeys(row["benchmark"] for row in rows):
                by_benchmark[benchmark] = [row for row in rows if row["benchmark"] == benchmark]
    scores = as_scores(row for rows in by_benchmark.values() for row in rows)
    return Entry([], store.path(folder_of(model)), record_of(store, model), scores)


def _scores_if_kept(store: Store, version: names.Version) -> list[dict[str, Any]]:
    return scores_of(store, version) if artifacts.try_load(store, version.report) else []
