"""Finished shards, found by what went into them, whichever run or artifact made them."""

from collections.abc import Callable

from storage.artifacts import Recipe
from storage.identity import digest_of
from storage.records import Output
from storage.store import Store


class Pool:
    def __init__(self, store: Store, recipe: Recipe, model: object = None) -> None:
        self.store = store
        self._stage = recipe.stage
        self._method = digest_of([recipe.version, recipe.config, model])

    def find(self, input_digest: str) -> Output | None:
        output = self.store.read(self._path(input_digest), Output)
        return output if output and self.store.holds(output) else None

    def find_or_make(self, input_digest: str, make: Callable[[], Output]) -> Output:
        if (output := self.find(input_digest)) is None:
            output = make()
            self.store.replace(self._path(input_digest), output)
        return output

    def _path(self, input_digest: str) -> str:
        return f"pool/{self._stage}/{digest_of([self._method, input_digest])[:32]}.json"
