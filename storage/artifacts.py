"""Artifacts: what identifies one, and how it is found and published."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from storage.identity import digest_of
from storage.provenance import code_commit, library_versions
from storage.records import Manifest, Output, Reference
from storage.store import DamageError, Store


@dataclass(frozen=True)
class Recipe:
    """Everything that decides a stage's result. Never a path or a time."""

    stage: str
    version: int  # raise it when the stage's code changes its result
    config: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, Manifest] = field(default_factory=dict)
    revisions: dict[str, Any] = field(default_factory=dict)  # digests of models and user's files

    @property
    def artifact(self) -> str:
        inputs = {name: manifest.artifact for name, manifest in self.inputs.items()}
        return digest_of([self.stage, self.version, self.config, inputs, self.revisions])[:16]

    @property
    def input_digests(self) -> dict[str, str]:
        return {name: manifest.digest for name, manifest in self.inputs.items()}


def find(store: Store, recipe: Recipe) -> Manifest | None:
    """The newest attempt that was made from these very inputs, and is still whole."""
    for manifest in _newest_first(store, recipe.stage, recipe.artifact):
        made_from = {name: reference.digest for name, reference in manifest.inputs.items()}
        if made_from == recipe.input_digests and store.holds(manifest):
            return manifest
    return None


def publish(store: Store, recipe: Recipe, output: Output, seconds: float) -> Manifest:
    """Write the manifest, after the data: that is what makes an artifact exist."""
    manifest = Manifest(
        **dict(output),
        stage=recipe.stage,
        stage_version=recipe.version,
        artifact=recipe.artifact,
        attempt=max(_attempts(store, recipe.stage, recipe.artifact), default=0) + 1,
        digest=output.content_digest(),
        config=recipe.config,
        revisions=recipe.revisions,
        inputs={name: manifest.reference() for name, manifest in recipe.inputs.items()},
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        seconds=round(seconds, 1),
        libraries=library_versions(),
        commit=code_commit(),
    )
    while not store.create(manifest_path(manifest.reference()), manifest):
        manifest.attempt += 1
    return manifest


def load(store: Store, reference: Reference) -> Manifest:
    """If its manifest is lost, another attempt with the same content stands in for it."""
    if manifest := store.read_if_whole(manifest_path(reference), Manifest):
        return manifest
    for other in _newest_first(store, reference.stage, reference.artifact):
        if other.digest == reference.digest:
            return other
    raise DamageError(store.path(manifest_path(reference)))


def load_if_whole(store: Store, reference: Reference) -> Manifest | None:
    try:
        manifest = load(store, reference)
    except DamageError:
        return None
    return manifest if store.holds(manifest) else None


def manifest_path(reference: Reference) -> str:
    return f"{_folder(reference.stage, reference.artifact)}/{reference.attempt}.json"


def _newest_first(store: Store, stage: str, artifact: str) -> Iterator[Manifest]:
    for attempt in reversed(_attempts(store, stage, artifact)):
        if manifest := store.read_if_whole(f"{_folder(stage, artifact)}/{attempt}.json", Manifest):
            yield manifest


def _attempts(store: Store, stage: str, artifact: str) -> list[int]:
    return sorted(map(int, store.names_in(_folder(stage, artifact))))


def _folder(stage: str, artifact: str) -> str:
    return f"artifacts/{stage}/{artifact}"
