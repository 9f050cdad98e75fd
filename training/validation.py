"""Score a model's current weights on the validation examples."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch.distributed as dist

from thenwhat.benchmarks.tasks import INSERTION, RANKING
from thenwhat.examples import Example
from thenwhat.nn.objective import Objective
from thenwhat.protocols import Orderer
from training.backends import WEIGHTS
from training.data import Data
from training.engine import Engine


def validate(
    engine: Engine, objective: Objective, data: Data, heartbeat: Callable[[], None]
) -> float | None:
    """The mean score from 0 to 100, or None if there is nothing to score. Each rank has a share."""
    weights = {name: engine.backend.gather(p, WEIGHTS) for name, p in engine.parameters.items()}
    if (model := objective.for_inference(weights)) is None:
        return None
    total, count = 0.0, 0
    for examples in data.validation():
        for score in example_scores(model, examples[dist.get_rank() :: dist.get_world_size()]):
            total, count = total + score, count + 1
        heartbeat()
    total, scored = engine.all_sum(total), engine.all_sum(count)
    # Rounded, so that how the examples were shared out cannot break a tie.
    return round(100 * total / scored, 4) if scored else None


def example_scores(model: Any, examples: Sequence[Example]) -> Iterator[float]:
    """Pairwise accuracy, or for a model that does not order, whether it puts an event back.

    An example that is too long for the model is skipped, and so cannot end a run of days.
    """
    if isinstance(model, Orderer):
        answers = RANKING.answers(model, examples)
        return (answer["pairwise_accuracy"] for answer in answers if not answer["refused"])
    # The examples are shuffled, so their first event is a random one.
    gaps = [example | {"shown": sorted(example["shown"][1:])} for example in examples]
    answers = INSERTION.answers(model, gaps)
    return (float(a["predicted"][:1] == a["gold"]) for a in answers if not a["refused"])
