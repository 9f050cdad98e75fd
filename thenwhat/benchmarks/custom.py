"""The user's own benchmarks: a file of chains or of the authors' examples, or held-out chains."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path

from thenwhat.benchmarks.base import BY_LENGTH, BenchmarkSpec, Dataset, TableLayout, unsplit
from thenwhat.benchmarks.custom_records import Question, Record, read_records
from thenwhat.benchmarks.tasks import BEFORE_OR_AFTER, ORDERING
from thenwhat.corpus.ready_chains import ReadyChain
from thenwhat.errors import InputError
from thenwhat.examples import BeforeOrAfter, Story
from thenwhat.srl.extraction import main_verbs
from thenwhat.srl.frames import Labeller
from thenwhat.types import Event, OrderingInput

HELD_OUT = "held-out"  # chains of the training corpus that training never saw
HELD_OUT_TABLE = TableLayout(
    "Ordering held-out chains",
    HELD_OUT,
    subsets=BY_LENGTH,
    metrics=("pairwise_accuracy",),
    caption="Pairwise accuracy on chains of the training corpus, from documents that were "
    "kept out.",
)


def spec(name: str, task: str | None = None) -> BenchmarkSpec:
    """The spec for a user's file, which holds chains to order or questions like MCTaco's."""
    if task == BEFORE_OR_AFTER.name:
        return BenchmarkSpec(
            name, dataset(name), BEFORE_OR_AFTER, subsets=unsplit, ranks_orders=True
        )
    return BenchmarkSpec(name, dataset(name), ORDERING)


def dataset(name: str) -> Dataset:
    return Dataset(name, folder=name, origin=name, files=lambda file: [file], read=read)


def read(file: Path, labeller: Labeller, drops: Counter[str]) -> list[Story]:
    records = []
    for record in read_records(file):
        # Only the authors' files can have these, and the authors' evaluation skips them too.
        if len(record.events) < 2:
            drops["chain of fewer than two events"] += 1
        else:
            records.append(record)
    if not records:
        raise InputError(f"{file} holds no examples.")
    texts = sorted({e.text for record in records for e in record.events if not e.predicate})
    verbs = dict(zip(texts, main_verbs(labeller, texts), strict=True))

    def with_predicates(events: Iterable[Event]) -> list[Event]:
        return [Event(event.predicate or verbs[event.text], event.text) for event in events]

    return [_story(name, group, with_predicates) for name, group in _by_story(records).items()]


def _by_story(records: list[Record]) -> dict[str, list[Record]]:
    """Group records by their id or, if they have none, by their text."""
    taken = {record.name for record in records}
    unused = (name for number in count() if (name := f"story-{number}") not in taken)
    name_by_text: dict[tuple[str, ...], str] = {}
    stories: dict[str, list[Record]] = {}
    for record in records:
        text = _text(record)
        if not record.name and text not in name_by_text:
            name_by_text[text] = next(unused)
        stories.setdefault(record.name or name_by_text[text], []).append(record)
    return stories


def _text(record: Record) -> tuple[str, ...]:
    sentences = tuple(record.sentences or (f"{event.text}." for event in record.events))
    if isinstance(record, ReadyChain) and record.context:
        return (record.context, *sentences)
    return sentences


def _story(
    name: str, records: list[Record], with_predicates: Callable[[Iterable[Event]], list[Event]]
) -> Story:
    sentences = dict.fromkeys(sentence for record in records for sentence in _text(record))
    chains = [record for record in records if isinstance(record, ReadyChain)]
    inputs = [OrderingInput.from_offsets(c.events, c.context) for c in chains if c.context]
    questions = []
    for record in records:
        if isinstance(record, Question):
            *context, answer = with_predicates(record.events)
            questions.append(BeforeOrAfter(context, record.asked, answer, record.is_after))
    return Story(
        name,
        " ".join(sentences),
        chains=[with_predicates(chain.events) for chain in chains if not chain.context],
        questions=questions,
        shown=[chain.shown for chain in chains if chain.shown],
        context_chains=[chain._replace(events=with_predicates(chain.events)) for chain in inputs],
    )
