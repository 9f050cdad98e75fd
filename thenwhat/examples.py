"""Stories as examples, and the ways in which one set of examples is made from another."""

import math
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from thenwhat.types import Event, OrderingInput


# MERGED The orders in which a benchmark shows a chain.
def distinct_shuffles(length: int, seed: str, count: int = 2) -> list[list[int]]:
    """Uniform shuffles of a chain's positions. A short chain may have fewer than `count`."""
    chance = random.Random(seed)
    shuffles: list[list[int]] = []
    while len(shuffles) < min(count, math.factorial(length)):
        shuffle = chance.sample(range(length), length)
        if shuffle not in shuffles:
            shuffles.append(shuffle)
    return shuffles


# With its tags and its verb, an event is three words longer in the output.
WORDS_ADDED = 3
Example = dict[str, Any]
Row = Mapping[str, Any]  # an example, or a prediction


class BeforeOrAfter(NamedTuple):
    """Events of which only one pair has a known order."""

    context: list[Event]  # in the order of their text
    asked: int  # the one of those that the question is about
    answer: Event
    is_after: bool  # whether the answer happens after it


class Story(NamedTuple):
    id: str
    text: str  # kept out of every training set, whether or not the story has an example
    chains: list[list[Event]]  # each in its true order
    questions: Sequence[BeforeOrAfter] = ()
    # For each chain, if the file gives it: the input to show, as positions in the chain.
    shown: Sequence[list[int]] = ()
    scenes: Sequence[OrderingInput] = ()  # chains that come with a context


def shown_events(example: Row) -> list[Event]:
    """The model sees words alone: no sentence number, offset or id."""
    return [Event(**example["events"][position]) for position in example["shown"]]


def shown_input(example: Row) -> OrderingInput:
    marks = [(mark["start"], mark["end"]) for mark in example.get("marks") or ()]
    events = [Event(**event) for event in example["events"]]
    return OrderingInput(events, example.get("context") or "", marks).permuted(example["shown"])


def examples_of(
    chain_id: str, doc_id: str, events: Sequence[Row], seed: int = 0, shuffles: int = 2
) -> Iterator[Example]:
    inputs = distinct_shuffles(len(events), f"{seed}/{chain_id}", shuffles)
    for number, shown in enumerate(inputs):
        yield {
            "example_id": f"{chain_id}/{number}",
            "doc_id": doc_id,
            "events": [{"predicate": e["predicate"], "text": e["text"]} for e in events],
            "shown": shown,
            "words": sum(len(event["text"].split()) + WORDS_ADDED for event in events),
        }


def examples_in(stories: Iterable[Story]) -> Iterator[Example]:
    for story in stories:
        for number, chain in enumerate(story.chains):
            shuffled = examples_of(f"{story.id}:{number}", story.id, [*map(vars, chain)])
            yield from (
                [next(shuffled) | {"shown": story.shown[number]}] if story.shown else shuffled
            )
        for number, (context, asked, answer, is_after) in enumerate(story.questions):
            events = [*map(vars, [*context, answer])]
            for example in examples_of(f"{story.id}:{number}", story.id, events):
                yield example | {"asked": asked, "is_after": is_after}
        for number, scene in enumerate(story.scenes, len(story.chains)):
            events = [*map(vars, scene.events)]
            for example in examples_of(f"{story.id}:{number}", story.id, events):
                yield example | context_columns(scene)


def chains_in(stories: Iterable[Story], data_set: str) -> Iterator[dict[str, Any]]:
    """The stories' chains as the records of a corpus file, to train on."""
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


def context_columns(scene: OrderingInput) -> Example:
    marks = [{"start": start, "end": end} for start, end in scene.trigger_spans]
    return {"context": scene.context, "marks": marks}


def of_size(size: int, examples: Iterable[Example]) -> Iterator[Example]:
    return (example for example in examples if len(example["events"]) == size)


def of_some_stories(count: int, examples: Iterable[Example]) -> Iterator[Example]:
    """Drawn by their ids, so that every size of a benchmark has the same ones."""
    every = [*examples]
    lots = {one["doc_id"]: random.Random(f"story/{one['doc_id']}").random() for one in every}
    drawn = {*sorted(lots, key=lots.__getitem__)[:count]}
    return (example for example in every if example["doc_id"] in drawn)


def one_shuffle(examples: Iterable[Example]) -> Iterator[Example]:
    return (first for first, *_ in _by_chain(examples))


def unshuffled(examples: Iterable[Example]) -> Iterator[Example]:
    """The authors' MCTaco inputs: in the order of the text, with the answer last."""
    return map(_unshuffled, one_shuffle(examples))


def half_unshuffled(examples: Iterable[Example]) -> Iterator[Example]:
    """The authors' CaTeRS inputs, as their script suggests: the true order, and one other."""
    for own in _by_chain(examples):
        yield _unshuffled(own[0])
        yield next(one for one in own if one["shown"] != sorted(one["shown"]))


def less_one_event(examples: Iterable[Example]) -> Iterator[Example]:
    """Each chain in its order, but for a random event."""
    for example in one_shuffle(examples):
        shown = sorted(example["shown"])
        shown.pop(random.Random(f"unseen/{example['example_id']}").randrange(len(shown)))
        yield example | {"shown": shown}


def one_gap_a_story(examples: Iterable[Example]) -> Iterator[Example]:
    """A story's chains overlap, and writing is slow."""
    for doc_id, own in groupby(less_one_event(examples), itemgetter("doc_id")):
        yield random.Random(f"gap/{doc_id}").choice([*own])


def _unshuffled(example: Example) -> Example:
    name = f"{_chain_id(example)}/unshuffled"
    return example | {"example_id": name, "shown": sorted(example["shown"])}


def _by_chain(examples: Iterable[Example]) -> Iterator[list[Example]]:
    return ([*own] for _, own in groupby(examples, _chain_id))


def _chain_id(example: Example) -> str:
    return str(example["example_id"].rpartition("/")[0])


# MERGED Inputs for the models that train on the same examples, but with no event deleted.
def undeleted(example: Mapping[str, Any]) -> list[int]:
    """The example's `shown`, with each deleted event back at a uniformly random place."""
    shown: list[int] = [*example["shown"]]
    chance = random.Random(repr((shown, [event["text"] for event in example["events"]])))
    for position in range(len(example["events"])):
        if position not in shown:
            shown.insert(chance.randint(0, len(shown)), position)
    return shown
