"""The bundled tagger beside AllenNLP, on one thread: `make speed WHAT=extraction`."""

import json
import random
import statistics
import time

import torch

from tests.speed import allennlp_peer, novels
from thenwhat.srl import BACKENDS
from thenwhat.srl.extraction import extract_events
from thenwhat.srl.tagger.model import Tagger

_SENTENCES, _BOOKS, _REPEATS = 256, 16, 5


def our_cpu_seconds(sentences, warm_up):
    """A new tagger, so that it has met none of these sentences before."""
    tagger = Tagger(BACKENDS["tagger"].folder, "cpu")
    extract_events(tagger, [(text, [(0, len(text))]) for text in warm_up])
    started = time.process_time()
    extract_events(tagger, [(text, [(0, len(text))]) for text in sentences])
    return time.process_time() - started


if __name__ == "__main__":
    torch.set_num_threads(1)
    every_sentence = [
        text[start:end]
        for book in novels.books(_BOOKS)
        for text, sentences in novels.narration(book)
        for start, end in sentences
    ]
    drawn = random.Random(0).sample(every_sentence, _SENTENCES + 32)
    sentences, warm_up = drawn[:_SENTENCES], drawn[_SENTENCES:]
    # On both sides of the peer's minutes, since a shared machine's pace drifts.
    before = [our_cpu_seconds(sentences, warm_up) for _ in range(_REPEATS)]
    peer = allennlp_peer.cpu_seconds(sentences)
    after = [our_cpu_seconds(sentences, warm_up) for _ in range(_REPEATS)]
    ours = statistics.median(before + after)
    result = {
        "sentences": _SENTENCES,
        "words_a_sentence": statistics.mean(len(text.split()) for text in sentences),
        "ours": _SENTENCES / ours,
        "peer": _SENTENCES / peer,
        "unit": "sentences per CPU-second",
        "ratio": peer / ours,
    }
    print(json.dumps(result))
