"""The examples that models train and are scored on, and the stories that they come from.

An example holds a chain's `events` in their true order, and `shown`, the positions of the events
in the order that the model sees them.
"""

import math
import random
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple, Self

from thenwhat.text import Offsets
from thenwhat.types import Event, OrderingInput

# With its tags and its verb, an event is three words longer in the output.
WORDS_ADDED = 3
Example = dict[str, Any]
Row = Mapping[str, Any]  # an example, or a prediction


class BeforeOrAfter(NamedTuple):
    """Events of which only one pair has a known order."""

    context: list[Event]  # in the order of their text
    asked: int  # the index of the context event that the question is about
    answer: Event
    is_after: bool  # whether the answer happens after it


class AnnotatedText(NamedTuple):
    """A raw text, with the true order of some pairs of its events, to score a timeline by."""

    id: str
    text: str
    triggers: list[Offsets]  # in the order of the text
    pairs: list[tuple[int, int]]  # the earlier and the later, as positions in `triggers`

    @classmethod
    def of(
        cls, id: str, text: str, spans: Mapping[str, Offsets], before: Collection[tuple[str, str]]
    ) -> Self:
        """Build one from named spans and pairs of their names. A span in no pair is dropped."""
        names = sorted({name for pair in before for name in pair}, key=lambda n: (spans[n], n))
        pairs = sorted((names.index(earlier), names.index(later)) for earlier, later in before)
        return cls(id, text, [spans[name] for name in names], pairs)


class Story(NamedTuple):
    """One annotated text of a dataset. Confidence intervals resample whole stories."""

    id: str
    text: str  # kept out of every training set, whether or not the story has an example
    chains: list[list[Event]]  # each in its true order
    questions: Sequence[BeforeOrAfter] = ()
    # For each chain, if the file gives it: the input to show, as positions in the chain.
    shown: Sequence[list[int]] = ()
    context_chains: Sequence[OrderingInput] = ()  # each with background or source text
    annotated: AnnotatedText | None = None
    # If its one chain is only partially ordered: each earlier and later event, as positions in it.
    edges: Sequence[tuple[int, int]] = ()


def shown_events(example: Row) -> list[Event]:
    """The model's input, as text alone: a sentence number or an offset would leak the order."""
    return [Event(**example["events"][position]) for position in example["shown"]]


def shown_input(example: Row) -> OrderingInput:
    """The model's input, with its context."""
    spans = [(span["start"], span["end"]) for span in example.get("marks") or ()]
    events = [Event(**event) for event in example["events"]]
    return OrderingInput(events, example.get("context") or "", spans).permuted(example["shown"])


def examples_of(
    chain_id: str, doc_id: str, events: Sequence[Row], seed: int = 0, shuffles: int = 2
) -> Iterator[Example]:
    """One example for each shuffle of a chain."""
    inputs = distinct_shuffles(len(events), f"{seed}/{chain_id}", shuffles)
    for number, shown in enumerate(inputs):
        yield {
            "example_id": f"{chain_id}/{number}",
            "doc_id": doc_id,
            "events": [{"predicate": e["predicate"], "text": e["text"]} for e in events],
            "shown": shown,
            "words": sum(len(event["text"].split()) + WORDS_ADDED for event in events),
        }


def distinct_shuffles(length: int, seed: str, count: int = 2) -> list[list[int]]:
    """Uniform shuffles of a chain's positions. A short chain may have fewer than `count`."""
    rng = random.Random(seed)
    shuffles: list[list[int]] = []
    while len(shuffles) < min(count, math.factorial(length)):
        shuffle = rng.sample(range(length), length)
        if shuffle not in shuffles:
            shuffles.append(shuffle)
    return shuffles


def examples_in(stories: Iterable[Story]) -> Iterator[Example]:
    """The examples of every chain and question of the stories."""
    for story in stories:
        for i, chain in enumerate(story.chains):
            shuffled = _story_examples(story, i, chain)
            if story.edges:
                edges = [list(edge) for edge in story.edges]
                shuffled = (example | {"edges": edges} for example in shuffled)
            yield from [next(shuffled) | {"shown": story.shown[i]}] if story.shown else shuffled
        for i, (context, asked, answer, is_after) in enumerate(story.questions):
            for example in _story_examples(story, i, [*context, answer]):
                yield example | {"asked": asked, "is_after": is_after}
        for i, context_chain in enumerate(story.context_chains, len(story.chains)):
            for example in _story_examples(story, i, context_chain.events):
                yield example | context_columns(context_chain)
        if story.annotated and story.annotated.pairs:
            yield _timeline_example(story.annotated)


def chains_in(stories: Iterable[Story], data_set: str) -> Iterator[dict[str, Any]]:
    """The stories' chains as the records of a corpus file, to train on."""
    for story in stories:
        for chain in story.chains:
            yield {"id": story.id, "events": [_event_record(event) for event in chain]}
        for events, context, trigger_spans in story.context_chains:
            records = [
                _event_record(event)
                | ({"start": event.start, "end": event.end} if trigger_spans else {})
                for event in events
            ]
            yield {"id": story.id, "events": records, "context": context, "data_set": data_set}


def context_columns(chain: OrderingInput) -> Example:
    """A chain's context and trigger spans, under their stored names."""
    spans = [{"start": start, "end": end} for start, end in chain.trigger_spans]
    return {"context": chain.context, "marks": spans}


def undeleted(example: Row) -> list[int]:
    """The example's `shown`, with each deleted event put back at a uniformly random position.

    Models that cannot generate an event train on the same examples in this way.
    """
    shown: list[int] = list(example["shown"])
    rng = random.Random(repr((shown, [event["text"] for event in example["events"]])))
    for position in range(len(example["events"])):
        if position not in shown:
            shown.insert(rng.randint(0, len(shown)), position)
    return shown


def with_a_pair_shown(example: Example) -> Example:
    """The example, with its deleted events put back only if fewer than two are left to order."""
    return example if len(example["shown"]) > 1 else example | {"shown": undeleted(example)}


# Transforms, which derive a benchmark's examples from its dataset's.


def of_size(size: int, examples: Iterable[Example]) -> Iterator[Example]:
    return (example for example in examples if len(example["events"]) == size)


def sample_stories(count: int, examples: Iterable[Example]) -> Iterator[Example]:
    """Keep `count` stories, drawn by id so that every subset of a benchmark has the same ones."""
    examples = list(examples)
    doc_ids = dict.fromkeys(example["doc_id"] for example in examples)
    shuffled = sorted(doc_ids, key=lambda doc_id: random.Random(f"story/{doc_id}").random())
    sampled = set(shuffled[:count])
    return (example for example in examples if example["doc_id"] in sampled)


def one_shuffle(examples: Iterable[Example]) -> Iterator[Example]:
    """Keep the first shuffle of each chain."""
    return (shuffles[0] for shuffles in _by_chain(examples))


def unshuffled(examples: Iterable[Example]) -> Iterator[Example]:
    """The authors' MCTaco inputs: in text order, with the answer last."""
    return (_unshuffled(example) for example in one_shuffle(examples))


def half_unshuffled(examples: Iterable[Example]) -> Iterator[Example]:
    """The authors' CaTeRS inputs, as their script suggests: the true order, and one other."""
    for shuffles in _by_chain(examples):
        yield _unshuffled(shuffles[0])
        yield next(example for example in shuffles if example["shown"] != sorted(example["shown"]))


def remove_one_event(examples: Iterable[Example]) -> Iterator[Example]:
    """Show each chain in its true order, without one random event."""
    for example in one_shuffle(examples):
        shown = sorted(example["shown"])
        shown.pop(random.Random(f"unseen/{example['example_id']}").randrange(len(shown)))
        yield example | {"shown": shown}


def one_gap_per_story(examples: Iterable[Example]) -> Iterator[Example]:
    """Keep one gap of each story, since its chains overlap and generation is slow."""
    for doc_id, gaps in groupby(remove_one_event(examples), itemgetter("doc_id")):
        yield random.Random(f"gap/{doc_id}").choice(list(gaps))


def _story_examples(story: Story, index: int, events: Iterable[Event]) -> Iterator[Example]:
    return examples_of(f"{story.id}:{index}", story.id, [vars(event) for event in events])


def _timeline_example(annotated: AnnotatedText) -> Example:
    """A whole text as one example. Its `events` are the triggers, in the order of the text."""
    words = [annotated.text[start:end] for start, end in annotated.triggers]
    return {
        "example_id": annotated.id,
        "doc_id": annotated.id,
        "events": [{"predicate": word, "text": word} for word in words],
        "shown": list(range(len(words))),
        "words": len(annotated.text.split()),
        "context": annotated.text,
        "marks": [{"start": start, "end": end} for start, end in annotated.triggers],
        "pairs": [list(pair) for pair in annotated.pairs],
    }


def _event_record(event: Event) -> dict[str, Any]:
    return {"predicate": event.predicate, "text": event.text}


def _unshuffled(example: Example) -> Example:
    example_id = f"{_chain_id(example)}/unshuffled"
    return example | {"example_id": example_id, "shown": sorted(example["shown"])}


def _by_chain(examples: Iterable[Example]) -> Iterator[list[Example]]:
    return (list(shuffles) for _, shuffles in groupby(examples, _chain_id))


def _chain_id(example: Example) -> str:
    return str(example["example_id"].rpartition("/")[0])
