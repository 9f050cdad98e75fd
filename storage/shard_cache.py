"""Finished shards, found by what went into them, whichever run or artifact made them."""

from collections.abc import Callable

from storage.artifacts import ArtifactKey
from storage.identity import digest_of
from storage.records import KNOWN_KEYS_ONLY, Output
from storage.store import Store


class CachedShard(Output):
    model_config = KNOWN_KEYS_ONLY

    redone_by: str | None = None


class ShardCache:
    def __init__(
        self, store: Store, key: ArtifactKey, model: object = None, redone_by: str | None = None
    ) -> None:
        """A run that is named in `redone_by` finds only what it has made itself."""
        self.store = store
        self._stage = key.stage
        self._method = digest_of([key.version, key.config, model])
        self._redone_by = redone_by

    def find(self, input_digest: str) -> Output | None:
        found = self.store.try_read(self._path(input_digest), CachedShard)
        counts = found is not None and self._redone_by in (None, found.redone_by)
        return found if found and counts and self.store.has_files(found) else None

    def get_or_build(self, input_digest: str, make: Callable[[], Output]) -> Output:
        if (output := self.find(input_digest)) is None:
            output = CachedShard(**dict(make()), redone_by=self._redone_by)
            self.store.replace(self._path(input_digest), output)
        return output

    def _path(self, input_digest: str) -> str:
        return f"pool/{self._stage}/{digest_of([self._method, input_digest])[:32]}.json"
