"""Names that people use: numbered versions, which never change, and pointers to models."""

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


def _pointer_path(name: str) -> str:
    return f"names/{name}.json"


def version_names(store: Store) -> list[str]:
    return sorted(filter(_VERSION.fullmatch, store.names_in("versions")), key=lambda n: int(n[1:]))


def could_name_a_model(name: str) -> bool:
    return name in MODEL_NAMES or bool(_VERSION.fullmatch(name))


def _model_names(store: Store) -> list[str]:
    return [name for name in store.names_in("names") if name in MODEL_NAMES]


def versions(store: Store) -> list[Version]:
    read = (store.read(version_path(name), Version) for name in version_names(store))
    return list(filter(None, read))


def pointers(store: Store) -> list[Pointer]:
    read = (store.read(_pointer_path(name), Pointer) for name in _model_names(store))
    return list(filter(None, read))


def record_version(
    store: Store, run: str, report: Reference, evaluation: Reference, models: dict[str, Reference]
) -> Version:
    """The version that pins this report: the one that already does, or else the next number."""
    while True:
        taken = version_names(store)
        for name in reversed(taken):
            old = store.try_read(version_path(name), Version)
            if old and (old.report.artifact, old.report.digest) == (report.artifact, report.digest):
                return old
        name = f"v{int(taken[-1][1:]) + 1 if taken else 1}"
        version = Version(name=name, run=run, report=report, evaluation=evaluation, models=models)
        if store.create(version_path(name), version):
            return version


def find_version(store: Store, name: str) -> Version:
    taken = version_names(store)
    meant = name
    if taken and name == LATEST:
        # A corpus that goes back to an earlier state goes back to that state's version.
        reached = (run.version for run in runs.newest_first(store) if run.version in taken)
        meant = next(reached, None) or taken[-1]
    if meant in taken and (version := store.read(version_path(meant), Version)):
        return version
    held = f"{taken[0]} to {taken[-1]}" if taken else "none until a run reaches its report"
    raise InputError(f"There is no version {name}: the store has {held}.")


def name_model(store: Store, name: str, model: Manifest) -> None:
    try:
        store.read(_pointer_path(name), Pointer)
    except ForeignFileError as error:
        raise InputError(f"{error.args[0]} was not written by thenwhat: move it away.") from None
    except CorruptArtifactError:
        pass
    store.replace(_pointer_path(name), Pointer(model=model.reference()))


def named_model(store: Store, name: str) -> Manifest | None:
    """The model that has this name, if there is one and it is whole."""
    pointer = store.try_read(_pointer_path(name), Pointer)
    return artifacts.try_load(store, pointer.model) if pointer else None


def models_newest_first(store: Store) -> Iterator[Manifest]:
    """`latest`, and then the model of each other name, with the baselines last."""
    pointers = {name: store.read(_pointer_path(name), Pointer) for name in _model_names(store)}
    if (latest := pointers.get(LATEST)) and not latest.may_be_stale:
        yield artifacts.load(store, latest.model)
    others = [artifacts.load(store, pointer.model) for pointer in pointers.values() if pointer]
    others.sort(key=lambda model: (not is_baseline(model.config["model"]), model.created))
    yield from reversed(others)


def is_smoke_test(model: Manifest) -> bool:
    return bool(model.config.get("smoke_test"))


def smoke_tests(store: Store, version: Version) -> list[str]:
    """Which of a version's models are."""
    models = {name: artifacts.try_load(store, one) for name, one in version.models.items()}
    return [name for name, model in models.items() if model and is_smoke_test(model)]


def may_take_name(model: Manifest, holder: Manifest | None) -> bool:
    """A smoke test takes no name from a real model."""
    return holder is None or is_smoke_test(holder) or not is_smoke_test(model)


def find_model(store: Store, name: str) -> Path:
    """The folder of a model, by a name or a version: its last that is no baseline, if any."""
    known = _model_names(store)
    if _VERSION.fullmatch(name):
        if not (models := find_version(store, name).models):
            raise InputError(f"The version {name} trained no model.")
        reference = models[min(reversed(models), key=is_baseline)]
    elif name in known and (pointer := store.read(_pointer_path(name), Pointer)):
        reference = pointer.model
    else:
        held = ", ".join(known) or "no model yet"
        raise InputError(f"{name} is neither a folder nor a model in the store, which has {held}.")
    return local_folder(store, artifacts.load(store, reference).files["model"])
