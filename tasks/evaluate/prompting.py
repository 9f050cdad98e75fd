"""The prompted model, with its answers cached in the store since each may cost money."""

from collections import Counter

from storage.identity import digest_of
from storage.records import Record
from storage.store import Store
from thenwhat.models.prompted import PromptedConfig, chat
from thenwhat.models.prompted.model import Prompted


class _Answer(Record):
    text: str


class CachedPrompted(Prompted):
    def __init__(self, store: Store, config: PromptedConfig) -> None:
        super().__init__(self._answer)
        self._store, self._config = store, config
        self.unanswered: Counter[str] = Counter()  # by reason

    def _answer(self, prompt: str) -> str:
        digest = digest_of([self._config.url, chat.request_for(prompt, self._config)])
        path = f"answers/{digest[:2]}/{digest[:32]}.json"
        if cached := self._store.try_read(path, _Answer):
            return cached.text
        try:
            text = chat.complete(prompt, self._config)
        except chat.NoAnswerError as error:
            self.unanswered[str(error)] += 1
            raise
        self._store.replace(path, _Answer(text=text))
        return text
