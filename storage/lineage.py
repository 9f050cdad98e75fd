"""What an artifact was made from, back to the corpus files."""

from collections.abc import Iterable, Mapping

from storage import artifacts
from storage.records import Manifest, Record, Reference
from storage.store import Store


class Locations(Record):
    """No artifact holds a path, so where its files were last seen is kept beside it."""

    by_digest: dict[str, str]


def locations_path(artifact: str) -> str:
    return f"locations/{artifact}.json"


def record_locations(store: Store, artifact: str, by_digest: Mapping[str, str]) -> None:
    store.replace(locations_path(artifact), Locations(by_digest=dict(by_digest)))


def corpus_files(store: Store, documents: Manifest) -> dict[str, str | None]:
    """The location of each file that `ingest` read, by its digest."""
    known = store.read_if_whole(locations_path(documents.artifact), Locations)
    by_digest = known.by_digest if known else {}
    return {digest: by_digest.get(digest) for digest in documents.revisions["files"]}


def ancestry(store: Store, references: Iterable[Reference]) -> list[Manifest]:
    """These artifacts and all that they were made from, each after its inputs."""
    found: dict[Reference, Manifest] = {}

    def visit(reference: Reference) -> None:
        if reference not in found:
            manifest = artifacts.load(store, reference)
            for made_from in manifest.inputs.values():
                visit(made_from)
            found[reference] = manifest

    for reference in references:
        visit(reference)
    return list(found.values())
