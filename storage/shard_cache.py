"""A cache of finished shards, shared by all runs, in the store's folder `pool`."""

from collections.abc import Callable

from storage.artifacts import ArtifactKey
from storage.identity import digest_of
from storage.records import KNOWN_KEYS_ONLY, Output
from storage.store import Store


class CachedShard(Output):
    model_config = KNOWN_KEYS_ONLY

    redone_by: str | None = None


class ShardCache:
    """The outputs of one stage, version, config and model, by the digest of their input."""

    def __init__(
        self, store: Store, key: ArtifactKey, model: object = None, redone_by: str | None = None
    ) -> None:
        """A forced rerun passes its id as `redone_by`, and then finds only its own shards."""
        self.store = store
        self._stage = key.stage
        self._namespace = digest_of([key.version, key.config, model])
        self._redone_by = redone_by

    def find(self, input_digest: str) -> Output | None:
        shard = self.store.try_read(self._path(input_digest), CachedShard)
        if shard is None or self._redone_by not in (None, shard.redone_by):
            return None
        return shard if self.store.has_files(shard) else None

    def get_or_build(self, input_digest: str, build: Callable[[], Output]) -> Output:
        if (output := self.find(input_digest)) is None:
            output = CachedShard(**dict(build()), redone_by=self._redone_by)
            self.store.replace(self._path(input_digest), output)
        return output

    def _path(self, input_digest: str) -> str:
        return f"pool/{self._stage}/{digest_of([self._namespace, input_digest])[:32]}.json"
