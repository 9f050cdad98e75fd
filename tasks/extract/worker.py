"""What a Ray worker does with a shard of passages, and how it gets the labeller.

This module must import without Prefect, so that workers start fast.
"""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from storage import artifacts, runs, schemas
from storage.folders import local_folder, write_folder
from storage.identity import digest_of, folder_digest
from storage.records import File, Output
from storage.store import Store
from tasks.config import ExtractConfig
from thenwhat.srl import BACKENDS, load_labeller
from thenwhat.srl.extraction import extract_events
from thenwhat.srl.frames import Labeller
from thenwhat.srl.tagger import FILE_NAMES
from thenwhat.srl.wording import Wording
from thenwhat.types import Event

# The files of an AllenNLP archive or of a user's tagger. Empty for the bundled tagger.
ArchiveFiles = Mapping[str, bytes]


class StoredLabeller(NamedTuple):
    """A labeller that any node can load from the store, without the archive's path or hub."""

    name: str
    archive: Sequence[File] = ()
    wording: Wording = "paper"
    nouns: bool = False

    def load(self, store: Store) -> Labeller:
        folder = str(local_folder(store, self.archive)) if self.archive else None
        if BACKENDS[self.name].takes_archive:
            return load_labeller(self.name, folder)
        return load_labeller(folder or self.name)


def extract_shard(
    store: Store, shard: File, labeller: StoredLabeller, set_aside: Mapping[str, str] | None = None
) -> Output:
    """Write a shard's events. `set_aside` gives the reason for each passage to skip."""
    reasons = set_aside or {}
    documents = [row for row in store.read_rows([shard]) if row["doc_id"] not in reasons]
    extracted = _events_of(store, documents, labeller)
    rows = [
        {
            "doc_id": document["doc_id"],
            "source_id": document["source_id"],
            "event": i,
            **_row(event),
        }
        for document, events in zip(documents, extracted, strict=True)
        for i, event in enumerate(events)
    ]
    sentences = sum(len(document["sentences"]) for document in documents)
    sentences_with_events = len({(row["doc_id"], row["sentence"]) for row in rows})
    output = Output(
        # One file, because chains are made a file at a time and a passage must not straddle two.
        files={"events": store.write_rows(rows, schemas.EVENTS, per_file=len(rows))},
        counts={"events": len(rows)},
        drops={"sentence without a verb": sentences - sentences_with_events},
    )
    if reasons:
        set_aside_rows = (
            {"doc_id": doc_id, "reason": reason} for doc_id, reason in reasons.items()
        )
        output.files["set_aside"] = store.write_rows(set_aside_rows, schemas.SET_ASIDE)
        output.drops["passage set aside"] = len(reasons)
    return output


def try_passage(store: Store, shard: File, doc_id: str, labeller: StoredLabeller) -> None:
    """Label one passage, to see whether it is what crashes a worker."""
    passage = [row for row in store.read_rows([shard]) if row["doc_id"] == doc_id]
    _events_of(store, passage, labeller)


def read_archive_files(config: ExtractConfig) -> ArchiveFiles:
    """Read the files of the user's tagger or archive, without loading its model."""
    if config.labeller not in BACKENDS:
        paths = (Path(config.labeller, name) for name in FILE_NAMES)
        return {path.name: path.read_bytes() for path in paths if path.is_file()}
    if not config.archive:
        return {}
    from thenwhat.srl.allennlp.archive import read_archive

    return read_archive(Path(config.archive)).files()


def labeller_digests(config: ExtractConfig, archive: ArchiveFiles) -> dict[str, object]:
    """The digests of the weights that decide the tags."""
    files = {name: hashlib.sha256(content).hexdigest() for name, content in archive.items()}
    bundled: dict[str, object] = {"labeller": folder_digest(BACKENDS[config.backend].folder)}
    return bundled | {"archive": digest_of(files)} if archive else bundled


def store_labeller(store: Store, config: ExtractConfig, archive: ArchiveFiles) -> StoredLabeller:
    """Copy the archive, if there is one, into the store for the workers."""

    def write(folder: Path) -> None:
        for name, content in archive.items():
            (folder / name).write_bytes(content)

    files = write_folder(store, write) if archive else ()
    return StoredLabeller(config.backend, files, config.wording, config.nouns)


def check_labeller(store: Store, config: ExtractConfig, labels_here: bool) -> None:
    """Fail before any service starts. On a cluster, it may be that only workers label."""
    if labels_here:
        BACKENDS[config.backend].require()
    is_bundled = config.labeller in BACKENDS and not config.archive
    if not (is_bundled or _has_labelled(store, config)):
        try_labeller(config)


def try_labeller(config: ExtractConfig) -> None:
    """Load the user's tagger or archive, so that an error comes early and names their path."""
    if not config.archive:
        load_labeller(config.labeller)
        return
    from thenwhat.srl.allennlp.archive import read_archive
    from thenwhat.srl.allennlp.labeller import check_for_tags
    from thenwhat.srl.allennlp.model import SrlBert

    archive = read_archive(Path(config.archive))
    check_for_tags(archive, SrlBert(archive, "cpu").tags)


def _has_labelled(store: Store, config: ExtractConfig) -> bool:
    """Whether the store's newest events came from these very files, which therefore work."""
    with store.opening():
        run = runs.newest_with(store, "extract")
        result = run.entries("extract")[0].result if run else None
        events = artifacts.try_load(store, result) if result else None
    if events is None or not (files := read_archive_files(config)):
        return False
    return labeller_digests(config, files).items() <= events.revisions.items()


def _row(event: Event) -> dict[str, Any]:
    """Like `asdict`, but without its slow deep copy."""
    return vars(event) | {"arguments": [vars(argument) for argument in event.arguments]}


def _events_of(
    store: Store, documents: Sequence[dict[str, Any]], labeller: StoredLabeller
) -> list[list[Event]]:
    texts = [
        (
            document["text"],
            [(sentence["start"], sentence["end"]) for sentence in document["sentences"]],
        )
        for document in documents
    ]
    return extract_events(
        labeller.load(store), texts, wording=labeller.wording, nouns=labeller.nouns
    )
