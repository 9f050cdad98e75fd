"""The two tasks about an event that is left out of the input: to place it, and to write it."""

from collections.abc import Sequence
from operator import itemgetter

from thenwhat.benchmarks.task import Metric, Row, Task, mean_of, shown_events
from thenwhat.event import Event
from thenwhat.metrics import rouge_l
from thenwhat.models.infill_ranking import is_novel, words_in
from thenwhat.models.protocols import Gap, Infiller, Inserter, Sampling


def _place(example: Row) -> int:
    [missing] = {*range(len(example["events"]))} - {*example["shown"]}
    return missing


def _unseen(example: Row) -> Event:
    return Event(**example["events"][_place(example)])


def _insert(inserter: Inserter, examples: Sequence[Row]) -> list[Row]:
    scores = inserter.place_scores([(shown_events(one), _unseen(one)) for one in examples])
    return [_ranked(*pair) for pair in zip(examples, scores, strict=True)]


def _ranked(example: Row, scores: Sequence[float]) -> Row:
    places = sorted(range(len(scores)), key=lambda at: -scores[at])
    return {"gold": [_place(example)], "predicted": places}


def _among_the_first(count: int) -> Metric:
    return mean_of(
        lambda row: row["gold"][0] in row["predicted"][:count], lambda row: count / row["length"]
    )


def _infill(infiller: Infiller, examples: Sequence[Row]) -> list[Row]:
    written = infiller.fill([Gap(shown_events(one), _place(one)) for one in examples], Sampling())
    return [_measured(example, text) for example, [text] in zip(examples, written, strict=True)]


def _measured(example: Row, text: str) -> Row:
    words, removed = words_in(text), _unseen(example)
    return {
        "gold": [_place(example)],
        "predicted": [],
        "text": text,
        "rouge_l": rouge_l(words, words_in(removed.text)),
        "same_verb": bool(words) and {*words_in(removed.predicate)} <= {*words},
        "novel": is_novel(text, [event.text for event in shown_events(example)]),
    }


INSERTION = Task(
    "insertion",
    _insert,
    lambda example: _ranked(example, []),
    {"exact_match": _among_the_first(1), "top_2": _among_the_first(2)},
)
INFILLING = Task(
    "infilling",
    _infill,
    lambda example: _measured(example, ""),
    {name: mean_of(itemgetter(name)) for name in ("rouge_l", "same_verb", "novel")},
)
