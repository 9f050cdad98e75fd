"""Names that people use: numbered versions, which never change, and pointers to models."""

import re
from pathlib import Path

from storage import artifacts
from storage.records import Manifest, Record, Reference
from storage.store import Store
from thenwhat.errors import InputError

LATEST = "latest"
_VERSION = re.compile(r"v[1-9]\d*")


class Version(Record):
    name: str
    run: str
    report: Reference
    evaluation: Reference
    models: dict[str, Reference]


class Pointer(Record):
    model: Reference


def versions(store: Store) -> list[Version]:
    names = sorted(filter(_VERSION.fullmatch, store.names_in("versions")), key=lambda n: int(n[1:]))
    return [version for name in names if (version := store.read(f"versions/{name}.json", Version))]


def record_version(
    store: Store, run: str, report: Reference, evaluation: Reference, models: dict[str, Reference]
) -> Version:
    """The version that pins this report: the one that already does, or else the next number."""
    while True:
        existing = versions(store)
        if same := next((version for version in existing if version.report == report), None):
            return same
        name = f"v{int(existing[-1].name[1:]) + 1 if existing else 1}"
        version = Version(name=name, run=run, report=report, evaluation=evaluation, models=models)
        if store.create(f"versions/{name}.json", version):
            return version


def find_version(store: Store, name: str) -> Version:
    existing = versions(store)
    for version in reversed(existing):
        if name in (LATEST, version.name):
            return version
    held = f"v1 to {existing[-1].name}" if existing else "none until a run reaches its report"
    raise InputError(f"There is no version {name}: the store has {held}.")


def name_model(store: Store, name: str, model: Manifest) -> None:
    for pointer in (name, LATEST):
        store.replace(f"names/{pointer}.json", Pointer(model=model.reference()))


def find_model(store: Store, name: str) -> Path:
    """The folder of a model, by its name, `latest`, or a version, whose last model is meant."""
    known = store.names_in("names")
    if _VERSION.fullmatch(name):
        *_, reference = find_version(store, name).models.values()
    elif name in known and (pointer := store.read(f"names/{name}.json", Pointer)):
        reference = pointer.model
    else:
        held = ", ".join(known) or "no model yet"
        raise InputError(f"{name} is neither a folder nor a model in the store, which has {held}.")
    return model_folder(store, artifacts.load(store, reference))


def model_folder(store: Store, model: Manifest) -> Path:
    return store.local_path(model.files["model"][0].path).parent
