"""The prompted model in an evaluation. Answers may be paid for, so the store keeps each."""

from functools import partial

from storage.identity import digest_of
from storage.records import Record
from storage.store import Store
from thenwhat.models import chat
from thenwhat.models.prompted import Prompted
from thenwhat.models.prompted_config import PromptedConfig


class _Answer(Record):
    text: str


def prompted_model(store: Store, config: PromptedConfig) -> Prompted:
    return Prompted(partial(_answer, store, config))


def _answer(store: Store, config: PromptedConfig, prompt: str) -> str:
    digest = digest_of([config.url, chat.request_for(prompt, config)])
    path = f"answers/{digest[:2]}/{digest[:32]}.json"
    if (answer := store.read_if_whole(path, _Answer)) is None:
        store.replace(path, answer := _Answer(text=chat.complete(prompt, config)))
    return answer.text
