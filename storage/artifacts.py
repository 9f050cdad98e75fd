"""Artifacts: what identifies one, and how it is found and published."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from storage.identity import digest_of
from storage.provenance import code_commit, library_versions
from storage.records import Manifest, Output, Reference
from storage.store import Store
from thenwhat.errors import ThenwhatError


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
    for attempt in reversed(_attempts(store, recipe)):
        manifest = store.read(_path(recipe.stage, recipe.artifact, attempt), Manifest)
        if manifest and store.holds(manifest):
            made_from = {name: reference.digest for name, reference in manifest.inputs.items()}
            if made_from == recipe.input_digests:
                return manifest
    return None


def publish(store: Store, recipe: Recipe, output: Output, seconds: float) -> Manifest:
    """Write the manifest, after the data: that is what makes an artifact exist."""
    manifest = Manifest(
        **dict(output),
        stage=recipe.stage,
        stage_version=recipe.version,
        artifact=recipe.artifact,
        attempt=max(_attempts(store, recipe), default=0) + 1,
        digest=output.content_digest(),
        config=recipe.config,
        revisions=recipe.revisions,
        inputs={name: manifest.reference() for name, manifest in recipe.inputs.items()},
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        seconds=round(seconds, 1),
        libraries=library_versions(),
        commit=code_commit(),
    )
    while not store.create(_path(recipe.stage, recipe.artifact, manifest.attempt), manifest):
        manifest.attempt += 1
    return manifest


def load(store: Store, reference: Reference) -> Manifest:
    path = _path(reference.stage, reference.artifact, reference.attempt)
    manifest = store.read(path, Manifest)
    if manifest is None:
        raise ThenwhatError(f"The manifest {store.path(path)} is missing.")
    return manifest


def _attempts(store: Store, recipe: Recipe) -> list[int]:
    return sorted(map(int, store.names_in(f"artifacts/{recipe.stage}/{recipe.artifact}")))


def _path(stage: str, artifact: str, attempt: int) -> str:
    return f"artifacts/{stage}/{artifact}/{attempt}.json"
