"""The server behind `process.py`. It runs in AllenNLP's environment, without thenwhat."""
# mypy: disable-error-code="import-not-found"

import json
import os
import queue
import sys
import threading
from collections.abc import Iterator
from typing import Any


class Server:
    def load(self, path: str) -> None:
        # Only this part, and no plug-ins: others download data when they are imported.
        import allennlp_models.structured_prediction  # noqa: F401
        import en_core_web_sm
        from allennlp.models.archival import load_archive

        archive = load_archive(path)
        self._model, self._reader = archive.model.eval(), archive.validation_dataset_reader
        self._spacy = en_core_web_sm.load(exclude=["ner", "lemmatizer"])

    def verbs(self, sentences: list[list[str]]) -> list[list[int]]:
        """The predicates that AllenNLP's predictor takes, without the auxiliaries."""
        from spacy.tokens import Doc

        parsed = self._spacy.pipe(Doc(self._spacy.vocab, words=words) for words in sentences)
        return [[word.i for word in sentence if _is_main_verb(word)] for sentence in parsed]

    def tags(self, batch: list[tuple[list[str], int]]) -> list[list[str]]:
        from allennlp.data import Token

        instances = [
            self._reader.text_to_instance(
                [Token(word) for word in words], [int(i == verb) for i in range(len(words))]
            )
            for words, verb in batch
        ]
        return [output["tags"] for output in self._model.forward_on_instances(instances)]


def _is_main_verb(word: Any) -> bool:
    is_auxiliary = word.tag_ == "MD" or word.dep_ in ("aux", "auxpass")
    return word.pos_ in ("VERB", "AUX") and not is_auxiliary


def _requests() -> Iterator[bytes]:
    """Lines of input. When the parent ends it closes, and this process exits, even mid-batch."""
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        # Not `sys.stdin`: Python aborts if it exits while a thread holds that one's lock.
        with open(os.dup(0), "rb") as pipe:
            for line in pipe:
                lines.put(line)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        yield lines.get()


def main() -> None:
    with open(os.dup(1), "w") as responses:
        os.dup2(2, 1)  # keeps what libraries print out of the responses
        server = Server()
        for line in _requests():
            method, argument = json.loads(line)
            print(json.dumps(getattr(server, method)(argument)), file=responses, flush=True)


if __name__ == "__main__":
    try:
        main()
    except Exception as error:
        sys.exit(f"{type(error).__name__}: {' '.join(str(error).split())}")
