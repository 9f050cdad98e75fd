"""Scale a ranker's scores, so that its confidence in two neighbours is how often they are right."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize_scalar

from thenwhat.models.leads import Scores

_FEWEST_PAIRS = 50
_BOUNDS = (0.05, 4.0)


def calibrating_scale(chains: Sequence[Scores]) -> float:
    """Each chain's scores are in its true order. With too few pairs to go by, the scale is 1."""
    true_leads = []
    for scores in chains:
        order = np.argsort(-scores, kind="stable")
        true_leads += (-np.diff(scores[order]) * np.sign(np.diff(order))).tolist()
    if len(leads := np.array(true_leads)) < _FEWEST_PAIRS:
        return 1.0
    fit = minimize_scalar(lambda scale: np.logaddexp(0, -scale * leads).mean(), bounds=_BOUNDS)
    return float(fit.x)
