"""Temperature scaling, so that the confidence in two neighbours is how often they are right."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np
from scipy.optimize import minimize_scalar

from thenwhat.errors import InputError
from thenwhat.examples import Example, shown_input
from thenwhat.models.pairwise import LogOdds, PairwiseRanker, locally_best_order
from thenwhat.types import OrderingInput

_MIN_PAIRS = 50
# A small validation set repeats its few chains, and is often all right by luck.
_MIN_PAIRS_TO_SHARPEN = 1000
_MIN_SCALE, _MAX_SCALE = 0.05, 4.0


def validation_scale(ranker: PairwiseRanker, validation: Iterable[Sequence[Example]]) -> float:
    """The factor for a ranker's log-odds that suits the validation examples."""
    return calibration_scale(
        log_odds
        for examples in validation
        for log_odds in try_log_odds(ranker, [in_true_order(example) for example in examples])
        if log_odds is not None
    )


def calibration_scale(chains: Iterable[LogOdds]) -> float:
    """Fit an inverse temperature to chains that are in their true order, or 1 if too few."""
    margins = np.array(
        [
            log_odds[min(neighbours), max(neighbours)]
            for log_odds in chains
            for neighbours in pairwise(locally_best_order(log_odds))
        ]
    )
    if len(margins) < _MIN_PAIRS:
        return 1.0
    bounds = _MIN_SCALE, _MAX_SCALE if len(margins) >= _MIN_PAIRS_TO_SHARPEN else 1.0
    fit = minimize_scalar(lambda s: np.logaddexp(0, -s * margins).mean(), bounds=bounds)
    return float(fit.x)


def in_true_order(example: Example) -> OrderingInput:
    return shown_input(example | {"shown": range(len(example["events"]))})


def try_log_odds(
    ranker: PairwiseRanker, inputs: Sequence[OrderingInput]
) -> Sequence[LogOdds | None]:
    """Each input's log-odds, or None if it is too long for the model."""
    with suppress(InputError):
        return ranker.log_odds(inputs)
    if len(inputs) == 1:
        return [None]
    return [log_odds for item in inputs for log_odds in try_log_odds(ranker, [item])]
