"""Examples to browse: each model's worst errors, and a sample of infilled events."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from flows.report.tables import system_order
from thenwhat.benchmarks import benchmark_named
from thenwhat.benchmarks.tasks import INSERTION
from thenwhat.models import HEURISTICS

_SHOWN = 8
_Row = Mapping[str, Any]


class EventLine(NamedTuple):
    place: int  # in the true order, from 1
    text: str
    mark: str = ""  # "moved", "omitted" or "context"


class Mistake(NamedTuple):
    example_id: str
    verdict: str
    gold: list[EventLine]
    predicted: list[EventLine]
    severity: tuple[float, int]


class Mistakes(NamedTuple):
    system: str
    wrong: int
    answered: int
    worst: list[Mistake]


class Gap(NamedTuple):
    events: list[str]
    place: int
    generated: dict[str, str]  # by system


def mistakes(
    by_system: Mapping[str, Sequence[_Row]], examples: Mapping[str, _Row], benchmark: str
) -> Iterator[Mistakes]:
    """Each model's worst answers on a benchmark."""
    is_insertion = benchmark_named(benchmark).task.name == INSERTION.name
    for system in sorted(by_system.keys() - HEURISTICS, key=system_order):
        answered = [row for row in by_system[system] if not row.get("refused")]
        if not is_insertion and any(row["pairwise_accuracy"] is None for row in answered):
            continue  # its task gives no order to show
        wrong = []
        for row in answered:
            example = examples[row["example_id"]]
            if example.get("asked") is not None:
                mistake = _reversed(row, example)
            else:
                mistake = _misplaced(row, example) if is_insertion else _misordered(row, example)
            if mistake:
                wrong.append((row["doc_id"], mistake))
        # A story's chains overlap, and each is shown in two orders: one error a story is enough.
        worst: dict[str, Mistake] = {}
        for story, mistake in sorted(wrong, key=lambda pair: pair[1].severity, reverse=True):
            worst.setdefault(story, mistake)
        yield Mistakes(system, len(wrong), len(answered), list(islice(worst.values(), _SHOWN)))


def gaps(by_system: Mapping[str, Sequence[_Row]], examples: Mapping[str, _Row]) -> Iterator[Gap]:
    """What each system generated for a few examples, evenly spaced so as not to cherry-pick."""
    generated: dict[str, dict[str, str]] = {}
    places = {}
    for system in sorted(by_system, key=system_order):
        for row in by_system[system]:
            generated.setdefault(row["example_id"], {})[system] = row["text"] or ""
            places[row["example_id"]] = row["gold"][0]
    for name in sorted(generated)[:: max(len(generated) // _SHOWN, 1)][:_SHOWN]:
        yield Gap(_texts(examples[name]), places[name], generated[name])


def _texts(example: _Row) -> list[str]:
    return [event["text"] for event in example["events"]]


def _misordered(row: _Row, example: _Row) -> Mistake | None:
    if (share := row["pairwise_accuracy"]) == 1:
        return None
    gold = [EventLine(i + 1, text) for i, text in enumerate(_texts(example))]
    order = [example["shown"][index] for index in row["predicted"]]
    predicted = [
        gold[event]._replace(mark="" if i == event else "moved") for i, event in enumerate(order)
    ]
    predicted += (line._replace(mark="omitted") for i, line in enumerate(gold) if i not in order)
    verdict = f"{share:.0%} of pairs in order"
    return Mistake(row["example_id"], verdict, gold, predicted, (1 - share, len(gold)))


def _misplaced(row: _Row, example: _Row) -> Mistake | None:
    [place], ranked = row["gold"], row["predicted"]
    if ranked[0] == place:
        return None
    gold = [
        EventLine(i + 1, text, "" if i == place else "context")
        for i, text in enumerate(_texts(example))
    ]
    predicted = gold.copy()
    predicted.insert(ranked[0], predicted.pop(place)._replace(mark="moved"))
    rank = ranked.index(place) + 1
    verdict = f"The true position was ranked {rank} of {len(ranked)}"
    return Mistake(row["example_id"], verdict, gold, predicted, (rank, abs(ranked[0] - place)))


def _reversed(row: _Row, example: _Row) -> Mistake | None:
    if row["predicted"] == row["gold"]:
        return None
    texts = _texts(example)
    pair = [texts[example["asked"]], texts[-1]]
    gold = [EventLine(i + 1, pair[which]) for i, which in enumerate(row["gold"])]
    predicted = [line._replace(mark="moved") for line in reversed(gold)]
    verdict = f"The answer happens {'after' if example['is_after'] else 'before'} the asked event"
    if len(row["predicted"]) < len(pair):
        predicted = [line._replace(mark="omitted") for line in gold]
    # All are equally wrong, so the shortest come first.
    return Mistake(row["example_id"], verdict, gold, predicted, (1, -len(texts)))
