"""The user's own benchmarks: a file of chains or of the authors' examples, or held-out chains."""

from collections import Counter
from collections.abc import Callable
from itertools import count
from pathlib import Path

from thenwhat.benchmarks.base import (
    BY_LENGTH,
    BenchmarkSpec,
    Dataset,
    TableLayout,
    unsplit,
)
from thenwhat.benchmarks.own_records import Question, Record, read_records
from thenwhat.benchmarks.tasks import (
    BEFORE_OR_AFTER,
    ORDERING,
)
from thenwhat.corpus.ready_chains import ReadyChain
from thenwhat.errors import InputError
from thenwhat.examples import BeforeOrAfter, Story
from thenwhat.srl.extraction import main_verbs
from thenwhat.srl.frames import Labeller
from thenwhat.types import Event, OrderingInput


def read(file: Path, labeller: Labeller, drops: Counter[str]) -> list[Story]:
    records = []
    for record in read_records(file):
        # Only the authors' files get here with these, and their own evaluation leaves them out.
        if len(record.events) < 2:
            drops["chain of fewer than two events"] += 1
        else:
            records.append(record)
    if not records:
        raise InputError(f"{file} holds no examples.")
    typed = {event.text for record in records for event in record.events if not event.predicate}
    predicates = _predicates(sorted(typed), labeller)

    def whole(event: Event) -> Event:
        return Event(event.predicate or predicates[event.text], event.text)

    return [_story(name, own, whole) for name, own in _by_story(records).items()]


def _predicates(texts: list[str], labeller: Labeller) -> dict[str, str]:
    return dict(zip(texts, main_verbs(labeller, texts), strict=True))


def _by_story(records: list[Record]) -> dict[str, list[Record]]:
    """Records are of one story if they have the same id or, lacking one, the same text."""
    taken = {record.name for record in records}
    unused = (name for number in count() if (name := f"story-{number}") not in taken)
    named: dict[tuple[str, ...], str] = {}
    stories: dict[str, list[Record]] = {}
    for record in records:
        text = _text(record)
        if not record.name and text not in named:
            named[text] = next(unused)
        stories.setdefault(record.name or named[text], []).append(record)
    return stories


def _text(record: Record) -> tuple[str, ...]:
    told = tuple(record.sentences or (f"{event.text}." for event in record.events))
    return (record.context, *told) if isinstance(record, ReadyChain) and record.context else told


def _story(name: str, records: list[Record], whole: Callable[[Event], Event]) -> Story:
    sentences = dict.fromkeys(sentence for record in records for sentence in _text(record))
    chains = [record for record in records if isinstance(record, ReadyChain)]
    scenes = [OrderingInput.from_offsets(one.events, one.context) for one in chains if one.context]
    questions = [
        BeforeOrAfter(
            [*map(whole, one.events[:-1])], one.asked, whole(one.events[-1]), one.is_after
        )
        for one in records
        if isinstance(one, Question)
    ]
    return Story(
        name,
        " ".join(sentences),
        [[*map(whole, chain.events)] for chain in chains if not chain.context],
        questions,
        [chain.shown for chain in chains if chain.shown],
        [scene._replace(events=[*map(whole, scene.events)]) for scene in scenes],
    )


def dataset(name: str) -> Dataset:
    return Dataset(name, name, name, lambda file: [file], read)


def spec(name: str, task: str | None = None) -> BenchmarkSpec:
    """A file holds chains to order, or before/after questions like MCTaco's."""
    if task == BEFORE_OR_AFTER.name:
        return BenchmarkSpec(
            name, dataset(name), BEFORE_OR_AFTER, subsets=unsplit, ranks_orders=True
        )
    return BenchmarkSpec(name, dataset(name), ORDERING)


HELD_OUT = "held-out"  # chains of the training corpus that training never saw
HELD_OUT_TABLE = TableLayout(
    "Ordering held-out chains",
    HELD_OUT,
    subsets=BY_LENGTH,
    metrics=("pairwise_accuracy",),
    caption="Pairwise accuracy on chains of the training corpus, from documents that were "
    "kept out.",
)
