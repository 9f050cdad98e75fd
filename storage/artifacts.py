"""Artifacts: what identifies one, how it is found and published, and what it was built from."""

import json
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from storage.identity import digest_of, model_folder, table_path
from storage.records import File, Manifest, Output, Record, Reference
from storage.store import CorruptArtifactError, Store

_LIBRARIES = (
    "thenwhat",
    "torch",
    "transformers",
    "deepspeed",
    "ray",
    "prefect",
    "pyarrow",
    "duckdb",
)


@dataclass(frozen=True)
class ArtifactKey:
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


class Locations(Record):
    """Where a corpus's files were last seen. It is kept apart, as no artifact holds a path."""

    by_digest: dict[str, str]


def find(store: Store, key: ArtifactKey) -> Manifest | None:
    """The newest attempt that was built from the same input content, and still has its files."""
    for manifest in _newest_first(store, key.stage, key.artifact):
        input_digests = {name: reference.digest for name, reference in manifest.inputs.items()}
        if input_digests == key.input_digests and store.has_files(manifest):
            return manifest
    return None


def publish(store: Store, key: ArtifactKey, output: Output, seconds: float) -> Manifest:
    """Write the manifest, after the data: that is what makes an artifact exist."""
    manifest = Manifest(
        **dict(output),
        stage=key.stage,
        stage_version=key.version,
        artifact=key.artifact,
        attempt=max(_attempts(store, key.stage, key.artifact), default=0) + 1,
        digest=output.content_digest(),
        config=key.config,
        revisions=key.revisions,
        inputs={name: manifest.reference() for name, manifest in key.inputs.items()},
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        seconds=round(seconds, 1),
        libraries=library_versions(),
        commit=code_commit(),
    )
    while not store.create(manifest.reference().manifest_path, manifest):
        manifest.attempt += 1
    return manifest


def load(store: Store, reference: Reference) -> Manifest:
    """Read a manifest. If it is lost, another attempt with the same content stands in for it."""
    manifest = read_manifest(store, reference.manifest_path)
    if manifest and manifest.digest == reference.digest:
        return manifest
    for other in _newest_first(store, reference.stage, reference.artifact):
        if other.digest == reference.digest:
            return other
    raise CorruptArtifactError(store.path(reference.manifest_path))


def try_load(store: Store, reference: Reference) -> Manifest | None:
    """Like `load`, but return None if the manifest or any of its files is lost."""
    try:
        manifest = load(store, reference)
    except CorruptArtifactError:
        return None
    return manifest if store.has_files(manifest) else None


def read_manifest(store: Store, path: str) -> Manifest | None:
    """Read a manifest, or return None if its path, digest and files disagree."""
    manifest = store.try_read(path, Manifest)
    is_consistent = (
        manifest is not None
        and manifest.reference().manifest_path == path
        and manifest.digest == manifest.content_digest()
        and all(is_named_by_content(files) for files in manifest.files.values())
    )
    return manifest if is_consistent else None


def is_named_by_content(files: Sequence[File]) -> bool:
    """Whether the files' paths match their digests: each as a table, or all as one model."""
    if all(file.path == table_path(file.digest) for file in files):
        return True
    digests = {file.path.rpartition("/")[2]: file.digest for file in files}
    folder = model_folder(digests)
    return all(file.path.rpartition("/")[0] == folder for file in files)


def has_later_attempt(store: Store, path: str) -> bool:
    """Whether the manifest at this path has been superseded by an intact one."""
    _, stage, artifact, name = path.split("/")
    newest = next(_newest_first(store, stage, artifact), None)
    return newest is not None and newest.attempt > int(name.removesuffix(".json"))


def locations_path(artifact: str) -> str:
    return f"locations/{artifact}.json"


def record_locations(store: Store, artifact: str, by_digest: Mapping[str, str]) -> None:
    store.replace(locations_path(artifact), Locations(by_digest=dict(by_digest)))


def corpus_files(store: Store, documents: Manifest) -> dict[str, str | None]:
    """The location of each file that `ingest` read, by its digest."""
    locations = store.try_read(locations_path(documents.artifact), Locations)
    by_digest = locations.by_digest if locations else {}
    return {digest: by_digest.get(digest) for digest in documents.revisions["files"]}


def ancestry(store: Store, references: Iterable[Reference]) -> list[Manifest]:
    """These artifacts and all that they were built from, each after its inputs."""
    manifests: dict[Reference, Manifest] = {}

    def visit(reference: Reference) -> None:
        if reference not in manifests:
            manifest = load(store, reference)
            for parent in manifest.inputs.values():
                visit(parent)
            manifests[reference] = manifest

    for reference in references:
        visit(reference)
    return list(manifests.values())


@cache
def library_versions() -> dict[str, str]:
    """The installed libraries' versions. Some platforms have no Ray, DeepSpeed or torch."""
    versions = {}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


@cache
def code_commit() -> str | None:
    """The checkout's commit, or the one that pip installed from. A plain wheel has none."""
    checkout = Path(__file__).parent.parent
    if (checkout / ".git").exists():
        describe = ["git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
        try:
            return subprocess.check_output(describe, cwd=checkout, text=True).strip()
        except (OSError, subprocess.CalledProcessError):
            return None
    origin = json.loads(metadata.distribution("thenwhat").read_text("direct_url.json") or "{}")
    return origin.get("vcs_info", {}).get("commit_id", "")[:12] or None


def _newest_first(store: Store, stage: str, artifact: str) -> Iterator[Manifest]:
    for attempt in reversed(_attempts(store, stage, artifact)):
        if manifest := read_manifest(store, f"{_folder(stage, artifact)}/{attempt}.json"):
            yield manifest


def _attempts(store: Store, stage: str, artifact: str) -> list[int]:
    return store.numbers_in(_folder(stage, artifact))


def _folder(stage: str, artifact: str) -> str:
    return f"artifacts/{stage}/{artifact}"
