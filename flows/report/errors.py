"""Examples to browse: each model's worst errors, and some events that models wrote."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from flows.report.tables import WITHOUT_A_MODEL, system_order

_SHOWN = 8
_Row = Mapping[str, Any]


class Line(NamedTuple):
    place: int  # in the true order, from 1
    text: str
    mark: str = ""  # "moved", "omitted" or "context"


class Mistake(NamedTuple):
    example_id: str
    verdict: str
    gold: list[Line]
    predicted: list[Line]
    badness: tuple[float, int]


class Mistakes(NamedTuple):
    system: str
    wrong: int
    answered: int
    worst: list[Mistake]


class Gap(NamedTuple):
    events: list[str]
    place: int
    written: dict[str, str]  # by system


def mistakes(
    by_system: Mapping[str, Sequence[_Row]], examples: Mapping[str, _Row], benchmark: str
) -> Iterator[Mistakes]:
    for system in sorted(by_system.keys() - WITHOUT_A_MODEL, key=system_order):
        answered = [row for row in by_system[system] if not row.get("refused")]
        wrong = []
        for row in answered:
            example = examples[row["example_id"]]
            judge = _misplaced if benchmark == "insertion" else _misordered
            if mistake := (judge if example.get("asked") is None else _reversed)(row, example):
                wrong.append((row["doc_id"], mistake))
        # A story's chains overlap, and each is shown in two orders: one error a story is enough.
        worst: dict[str, Mistake] = {}
        for story, mistake in sorted(wrong, key=lambda one: one[1].badness, reverse=True):
            worst.setdefault(story, mistake)
        yield Mistakes(system, len(wrong), len(answered), [*islice(worst.values(), _SHOWN)])


def gaps(by_system: Mapping[str, Sequence[_Row]], examples: Mapping[str, _Row]) -> Iterator[Gap]:
    """Evenly spaced among the examples, so that nobody picked them."""
    written: dict[str, dict[str, str]] = {}
    places = {}
    for system in sorted(by_system, key=system_order):
        for row in by_system[system]:
            written.setdefault(row["example_id"], {})[system] = row["text"] or ""
            places[row["example_id"]] = row["gold"][0]
    for name in sorted(written)[:: max(len(written) // _SHOWN, 1)][:_SHOWN]:
        yield Gap(_texts(examples[name]), places[name], written[name])


def _texts(example: _Row) -> list[str]:
    return [event["text"] for event in example["events"]]


def _misordered(row: _Row, example: _Row) -> Mistake | None:
    if (share := row["pairwise_accuracy"]) == 1:
        return None
    gold = [Line(at + 1, text) for at, text in enumerate(_texts(example))]
    order = [example["shown"][index] for index in row["predicted"]]
    predicted = [
        gold[event]._replace(mark="moved" * (at != event)) for at, event in enumerate(order)
    ]
    predicted += (line._replace(mark="omitted") for at, line in enumerate(gold) if at not in order)
    verdict = f"{share:.0%} of pairs in order"
    return Mistake(row["example_id"], verdict, gold, predicted, (1 - share, len(gold)))


def _misplaced(row: _Row, example: _Row) -> Mistake | None:
    [place], ranked = row["gold"], row["predicted"]
    if ranked[0] == place:
        return None
    gold = [
        Line(at + 1, text, "context" * (at != place)) for at, text in enumerate(_texts(example))
    ]
    predicted = gold.copy()
    predicted.insert(ranked[0], predicted.pop(place)._replace(mark="moved"))
    rank = ranked.index(place) + 1
    verdict = f"The true place was ranked {rank} of {len(ranked)}"
    return Mistake(row["example_id"], verdict, gold, predicted, (rank, abs(ranked[0] - place)))


def _reversed(row: _Row, example: _Row) -> Mistake | None:
    if row["predicted"] == row["gold"]:
        return None
    texts = _texts(example)
    pair = [texts[example["asked"]], texts[-1]]
    gold = [Line(at + 1, pair[which]) for at, which in enumerate(row["gold"])]
    predicted = [line._replace(mark="moved") for line in reversed(gold)]
    verdict = f"The answer happens {'after' if example['is_after'] else 'before'} the asked event"
    if len(row["predicted"]) < len(pair):
        predicted = [line._replace(mark="omitted") for line in gold]
    # All are as wrong, so those with the least else to read come first.
    return Mistake(row["example_id"], verdict, gold, predicted, (1, -len(texts)))
