"""MCTaco's task: order all the events, and be judged on one pair, the asked one and the answer."""

from collections.abc import Sequence

from thenwhat.benchmarks.ordering import answers
from thenwhat.benchmarks.task import Metric, Row, Task, mean_of
from thenwhat.metrics import macro_f1
from thenwhat.models.baselines import Majority
from thenwhat.models.protocols import Orderer

# Orders of the pair: 0 is the asked event, and 1 the answer.
AFTER, BEFORE = [0, 1], [1, 0]


def _predict(system: Orderer | Majority, examples: Sequence[Row]) -> list[Row]:
    if isinstance(system, Majority):
        return [_judged(example, AFTER) for example in examples]
    found = []
    for example, answer in zip(examples, answers(system, examples), strict=True):
        pair = [example["asked"], len(example["events"]) - 1]
        positions = (example["shown"][at] for at in answer.predicted)
        found.append(_judged(example, [pair.index(one) for one in positions if one in pair]))
    return found


def _judged(example: Row, predicted: list[int]) -> Row:
    gold = AFTER if example["is_after"] else BEFORE
    return {"gold": gold, "predicted": predicted, "pairwise_accuracy": float(predicted == gold)}


def _confusion(row: Row) -> list[float]:
    said = [row["predicted"] == AFTER, row["predicted"] == BEFORE, len(row["predicted"]) < 2]
    return [one and row["gold"] == gold for gold in (AFTER, BEFORE) for one in said]


BEFORE_OR_AFTER = Task(
    "before-or-after",
    _predict,
    lambda example: _judged(example, []),
    {
        "accuracy": mean_of(lambda row: row["pairwise_accuracy"], lambda _: 0.5),
        # No way of guessing that ignores the events can expect more than a half.
        "macro_f1": Metric(_confusion, macro_f1, lambda _: 0.5),
    },
)
