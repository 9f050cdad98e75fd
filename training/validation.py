"""Score the weights as they are now on the validation examples, each rank taking its share."""

from collections.abc import Callable

import torch.distributed as dist

from training.data import Data
from training.engine import Engine
from training.learners import WEIGHTS
from training.objective import Validated


def validate(
    engine: Engine, objective: Validated, data: Data, still_going: Callable[[], None]
) -> float | None:
    """The mean from 0 to 100, or None if there is nothing to score."""
    weights = {name: engine.learner.whole(one, WEIGHTS) for name, one in engine.parameters.items()}
    own = (part[dist.get_rank() :: dist.get_world_size()] for part in data.validation())
    total, count = 0.0, 0
    for score in objective.scores(weights, own):
        still_going()
        total, count = total + score, count + 1
    total, examples = engine.sum(total), engine.sum(count)
    # Rounded, so that how the examples were shared out cannot break a tie.
    return round(100 * total / examples, 4) if examples else None
