"""The labeller that a run has chosen: what identifies it, and how every worker gets it."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from storage.folders import local_folder, write_folder
from storage.identity import digest_of, folder_digest
from storage.records import File
from storage.store import Store
from tasks.config import ExtractConfig
from thenwhat.srl import BACKENDS, load_labeller
from thenwhat.srl.frames import Labeller

ArchiveFiles = Mapping[str, bytes]  # empty for a labeller that takes no archive


class StoredLabeller(NamedTuple):
    """A node needs only the store for it: neither the archive's path nor the model hub."""

    name: str
    archive: Sequence[File] = ()

    def load(self, store: Store) -> Labeller:
        folder = str(local_folder(store, self.archive)) if self.archive else None
        return load_labeller(self.name, folder)


def archive_files(config: ExtractConfig) -> ArchiveFiles:
    """The archive, tried first, so that a refusal comes early and names the user's own path."""
    if not config.archive:
        return {}
    from thenwhat.srl.allennlp.archive import read_archive
    from thenwhat.srl.allennlp.labeller import check_for_tags
    from thenwhat.srl.allennlp.model import SrlBert

    archive = read_archive(Path(config.archive))
    check_for_tags(archive, SrlBert(archive, "cpu").tags)
    return archive.files()


def digests(config: ExtractConfig, archive: ArchiveFiles) -> dict[str, object]:
    files = {name: hashlib.sha256(content).hexdigest() for name, content in archive.items()}
    bundled: dict[str, object] = {"labeller": folder_digest(BACKENDS[config.labeller].folder)}
    return bundled | {"archive": digest_of(files)} if archive else bundled


def share(store: Store, config: ExtractConfig, archive: ArchiveFiles) -> StoredLabeller:
    def write(folder: Path) -> None:
        for name, content in archive.items():
            (folder / name).write_bytes(content)

    return StoredLabeller(config.labeller, write_folder(store, write) if archive else ())


def check(config: ExtractConfig, labels_here: bool) -> None:
    """Before any service starts. On a cluster it may be that only the workers label."""
    if labels_here:
        BACKENDS[config.labeller].require()
    archive_files(config)
