"""Ratings to scores: the mean over examples of the majority rating (TemporalBART, section 6.4)."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations
from statistics import fmean, multimode
from typing import Any, NamedTuple

import numpy as np

from storage import ratings
from storage.names import Version
from storage.store import Store
from tasks.report.rating_sheets import QUESTIONS, infilled_in
from thenwhat.metrics import bootstrap_mean

_RESAMPLES = 10_000
_Row = dict[str, Any]


class _Rated(NamedTuple):
    doc_id: str
    by_rater: dict[str, int]

    @property
    def value(self) -> float:
        return majority(self.by_rater.values())


def majority(given: Iterable[int]) -> float:
    """The commonest rating. The mean of those that tie favours neither end of the scale."""
    return fmean(multimode(given))


def rated_scores(store: Store, version: Version) -> list[_Row]:
    rows = []
    for (system, metric), examples in _rated(store, version).items():
        rated = examples.values()
        scale = 0, 1 if metric == "grammatical" else 2
        estimate = bootstrap_mean(
            [one.value for one in rated], [one.doc_id for one in rated], scale
        )
        rounded = {name: round(value, 3) for name, value in estimate._asdict().items()}
        raters = len({rater for one in rated for rater in one.by_rater})
        rows.append(dict(system=system, metric=metric, **rounded, n=len(rated), raters=raters))
    return rows


def rated_differences(store: Store, version: Version) -> list[_Row]:
    """Each pair of systems once, on the examples that were rated for both: system less other."""
    rows = []
    for first, second in combinations(_rated(store, version).items(), 2):
        ((system, metric), ours), ((other, other_metric), theirs) = first, second
        if metric == other_metric and (shared := sorted(ours.keys() & theirs.keys())):
            gains = [ours[one].value - theirs[one].value for one in shared]
            p = paired_p(gains, [ours[one].doc_id for one in shared])
            pair = {"system": system, "other": other, "metric": metric}
            rows.append({**pair, "difference": round(fmean(gains), 3), "p": round(p, 4)})
    return rows


def paired_p(gains: Sequence[float], stories: Sequence[str]) -> float:
    """Two-sided: how often a resampled mean lies as far from the mean as that does from zero."""
    _, story_of = np.unique(stories, return_inverse=True)
    sums, sizes = np.bincount(story_of, weights=gains), np.bincount(story_of)
    draws = np.random.default_rng(0).integers(len(sums), size=(_RESAMPLES, len(sums)))
    means, mean = sums[draws].sum(axis=1) / sizes[draws].sum(axis=1), fmean(gains)
    as_far = int(np.sum(np.abs(means - mean) >= abs(mean) - 1e-9))
    # A few stories that agree leave nothing to resample, yet coin tosses agree this often.
    return max((as_far + 1) / (_RESAMPLES + 1), 2.0 ** (1 - len(sums)))


def _rated(store: Store, version: Version) -> dict[tuple[str, str], dict[str, _Rated]]:
    """By system and metric, and then by example."""
    sheets = {sheet.name: sheet for sheet in ratings.sheets(store)}
    copies = [filled for name in sheets for filled in ratings.filled_sheets(store, name)]
    infilled = infilled_in(store, version) if copies else {}
    cells: dict[tuple[str, str], dict[str, _Rated]] = defaultdict(dict)
    # Of what a rater met on two sheets, the later import stands.
    for filled in sorted(copies, key=lambda one: one.imported):
        sheet = sheets[filled.sheet]
        for system, items in sheet.written.items():
            own = infilled.get(system, {})
            # Ratings hold in any version in which the system wrote just what the sheet showed.
            if any(one not in own or own[one].text != sheet.items[items[one]] for one in items):
                continue
            for example, item in items.items():
                for metric, rating in filled.answers.get(item, {}).items():
                    unrated = _Rated(own[example].doc_id, {})
                    rated = cells[system, metric].setdefault(example, unrated)
                    rated.by_rater[filled.rater] = rating
    in_order = ((system, metric) for system in infilled for metric in QUESTIONS)
    return {cell: cells[cell] for cell in in_order if cell in cells}
