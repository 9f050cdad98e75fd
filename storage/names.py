"""The names that users type: numbered versions, which never change, and pointers to models."""

import re
from collections.abc import Iterator
from pathlib import Path

from storage import artifacts, runs
from storage.folders import local_folder
from storage.records import Manifest, Migrated, Record, Reference
from storage.store import CorruptArtifactError, ForeignFileError, Store
from thenwhat.errors import InputError
from thenwhat.models import TRAINED, is_baseline

LATEST, BEST = "latest", "best"
MODEL_NAMES = (LATEST, BEST, *TRAINED)
_VERSION = re.compile(r"v[1-9]\d*")


class Version(Record):
    name: str
    run: str
    report: Reference
    evaluation: Reference
    models: dict[str, Reference]


class Pointer(Record):
    model: Reference
    may_be_stale: Migrated[bool] = False


def version_path(name: str) -> str:
    return f"versions/{name}.json"


def page_path(version: str) -> str:
    return f"reports/{version}.html"


def version_names(store: Store) -> list[str]:
    return sorted(filter(_VERSION.fullmatch, store.names_in("versions")), key=lambda n: int(n[1:]))


def could_name_a_model(name: str) -> bool:
    return name in MODEL_NAMES or bool(_VERSION.fullmatch(name))


def versions(store: Store) -> list[Version]:
    records = (store.read(version_path(name), Version) for name in version_names(store))
    return [version for version in records if version]


def pointers(store: Store) -> list[Pointer]:
    records = (store.read(_pointer_path(name), Pointer) for name in model_names(store))
    return [pointer for pointer in records if pointer]


def record_version(
    store: Store, run: str, report: Reference, evaluation: Reference, models: dict[str, Reference]
) -> Version:
    """The version that pins this report: the one that already does, or else the next number."""
    while True:
        existing = version_names(store)
        for name in reversed(existing):
            version = store.try_read(version_path(name), Version)
            if version and _same_content(version.report, report):
                return version
        name = f"v{int(existing[-1][1:]) + 1 if existing else 1}"
        version = Version(name=name, run=run, report=report, evaluation=evaluation, models=models)
        if store.create(version_path(name), version):
            return version


def find_version(store: Store, name: str) -> Version:
    existing = version_names(store)
    resolved = name
    if existing and name == LATEST:
        # A corpus that goes back to an earlier state goes back to that state's version.
        reached = (run.version for run in runs.newest_first(store) if run.version in existing)
        resolved = next(reached, None) or existing[-1]
    if resolved in existing and (version := store.read(version_path(resolved), Version)):
        return version
    available = (
        f"{existing[0]} to {existing[-1]}" if existing else "none until a run reaches its report"
    )
    raise InputError(f"There is no version {name}: the store has {available}.")


def name_model(store: Store, name: str, model: Manifest) -> None:
    """Point a name at a model, but never overwrite a file of the user's."""
    try:
        store.read(_pointer_path(name), Pointer)
    except ForeignFileError as error:
        raise InputError(f"{error.args[0]} was not written by thenwhat: move it away.") from None
    except CorruptArtifactError:
        pass
    store.replace(_pointer_path(name), Pointer(model=model.reference()))


def named_model(store: Store, name: str) -> Manifest | None:
    """The model that has this name, if there is one and it has its files."""
    pointer = store.try_read(_pointer_path(name), Pointer)
    return artifacts.try_load(store, pointer.model) if pointer else None


def models_newest_first(store: Store) -> Iterator[Manifest]:
    """`latest`, and then the model of each other name, with the baselines last."""
    pointers = {name: store.read(_pointer_path(name), Pointer) for name in model_names(store)}
    if (latest := pointers.get(LATEST)) and not latest.may_be_stale:
        yield artifacts.load(store, latest.model)
    others = [artifacts.load(store, pointer.model) for pointer in pointers.values() if pointer]
    others.sort(key=lambda model: (not is_baseline(model.config["model"]), model.created))
    yield from reversed(others)


def is_smoke_test(model: Manifest) -> bool:
    return bool(model.config.get("smoke_test"))


def smoke_tests(store: Store, version: Version) -> list[str]:
    """The names of those of a version's models that are smoke tests."""
    models = {name: artifacts.try_load(store, model) for name, model in version.models.items()}
    return [name for name, model in models.items() if model and is_smoke_test(model)]


def may_take_name(model: Manifest, holder: Manifest | None) -> bool:
    """Whether a model may replace the holder of a name. A smoke test never replaces a real one."""
    return holder is None or is_smoke_test(holder) or not is_smoke_test(model)


def find_model(store: Store, name: str) -> Path:
    """The folder of a model, by a name or a version."""
    return local_folder(store, find_manifest(store, name).files["model"])


def main_model(version: Version) -> Reference:
    """The model that a version's name means: its last that is no baseline, if any."""
    return version.models[min(reversed(version.models), key=is_baseline)]


def find_manifest(store: Store, name: str) -> Manifest:
    known = model_names(store)
    if _VERSION.fullmatch(name):
        if not (version := find_version(store, name)).models:
            raise InputError(f"The version {name} trained no model.")
        reference = main_model(version)
    elif name in known and (pointer := store.read(_pointer_path(name), Pointer)):
        reference = pointer.model
    else:
        available = ", ".join(known) or "no model yet"
        raise InputError(
            f"{name} is neither a folder nor a model in the store, which has {available}."
        )
    return artifacts.load(store, reference)


def _pointer_path(name: str) -> str:
    return f"names/{name}.json"


def model_names(store: Store) -> list[str]:
    return [name for name in store.names_in("names") if name in MODEL_NAMES]


def _same_content(a: Reference, b: Reference) -> bool:
    return (a.artifact, a.digest) == (b.artifact, b.digest)
