"""The public sets that have labelled chains to train on, as lines of a corpus file."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from thenwhat.benchmarks import SOURCES, esl, five_sentences, matres
from thenwhat.benchmarks.benchmark import Source, Story
from thenwhat.event import Event


class TrainingSet(NamedTuple):
    folder: str
    source: Source


TRAINING_SETS = {
    "caters": TrainingSet("caters", SOURCES["caters"]),
    "matres": TrainingSet("matres", Source(matres.files, matres.read)),
    "storycloze": TrainingSet("storycloze", five_sentences.STORY_CLOZE.train),
    "storycloze-endings": TrainingSet("storycloze", five_sentences.ENDINGS.train),
    "storycommonsense": TrainingSet("storycommonsense", five_sentences.STORY_COMMONSENSE.train),
    "esl": TrainingSet("esl", esl.BY_TOPIC.train),
}


def chains_in(stories: Iterable[Story], data_set: str) -> Iterator[dict[str, Any]]:
    for story in stories:
        for chain in story.chains:
            yield {"id": story.id, "events": [*map(_words, chain)]}
        for events, context, marks in story.scenes:
            listed = [
                _words(event) | ({"start": event.start, "end": event.end} if marks else {})
                for event in events
            ]
            yield {"id": story.id, "events": listed, "context": context, "data_set": data_set}


def _words(event: Event) -> dict[str, Any]:
    return {"predicate": event.predicate, "text": event.text}
