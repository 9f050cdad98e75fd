"""Ratings to scores: the mean over examples of the majority rating (Lin et al., section 6.4)."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations
from statistics import fmean, multimode
from typing import Any, NamedTuple

import numpy as np

from storage import ratings
from storage.migrations import is_same_on_a_sheet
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


def majority(votes: Iterable[int]) -> float:
    """The most common rating. A tie gives the mean, which favours neither end of the scale."""
    return fmean(multimode(votes))


def rated_scores(store: Store, version: Version) -> list[_Row]:
    rows = []
    for (system, metric), examples in _rated(store, version).items():
        rated = examples.values()
        scale = 0, 1 if metric == "grammatical" else 2
        estimate = bootstrap_mean(
            [example.value for example in rated], [example.doc_id for example in rated], scale
        )
        rounded = {name: round(value, 3) for name, value in estimate._asdict().items()}
        raters = len({rater for example in rated for rater in example.by_rater})
        rows.append(dict(system=system, metric=metric, **rounded, n=len(rated), raters=raters))
    return rows


def rated_differences(store: Store, version: Version) -> list[_Row]:
    """Each pair of systems once, on the examples that were rated for both: system minus other."""
    rows = []
    for first, second in combinations(_rated(store, version).items(), 2):
        ((system, metric), first_rated), ((other, other_metric), second_rated) = first, second
        if metric == other_metric and (shared := sorted(first_rated.keys() & second_rated.keys())):
            differences = [
                first_rated[example_id].value - second_rated[example_id].value
                for example_id in shared
            ]
            p = paired_p(differences, [first_rated[example_id].doc_id for example_id in shared])
            pair = {"system": system, "other": other, "metric": metric}
            rows.append({**pair, "difference": round(fmean(differences), 3), "p": round(p, 4)})
    return rows


def paired_p(differences: Sequence[float], stories: Sequence[str]) -> float:
    """Two-sided: how often a resampled mean lies as far from the mean as that does from zero."""
    _, story_of = np.unique(stories, return_inverse=True)
    sums, sizes = np.bincount(story_of, weights=differences), np.bincount(story_of)
    draws = np.random.default_rng(0).integers(len(sums), size=(_RESAMPLES, len(sums)))
    means, mean = sums[draws].sum(axis=1) / sizes[draws].sum(axis=1), fmean(differences)
    as_extreme = int(np.sum(np.abs(means - mean) >= abs(mean) - 1e-9))
    # A few stories that agree leave nothing to resample, so the sign test sets a floor.
    return max((as_extreme + 1) / (_RESAMPLES + 1), 2.0 ** (1 - len(sums)))


def _rated(store: Store, version: Version) -> dict[tuple[str, str], dict[str, _Rated]]:
    """By system and metric, and then by example."""
    sheets = {sheet.name: sheet for sheet in ratings.sheets(store)}
    imported = [filled for name in sheets for filled in ratings.filled_sheets(store, name)]
    infilled = infilled_in(store, version) if imported else {}
    cells: dict[tuple[str, str], dict[str, _Rated]] = defaultdict(dict)
    # If a rater saw an item on two sheets, the later import wins.
    for filled in sorted(imported, key=lambda filled: filled.imported):
        sheet = sheets[filled.sheet]
        for system, items in sheet.written.items():
            generated = infilled.get(system, {})
            # Ratings hold in any version in which the system wrote just what the sheet showed.
            if any(
                example_id not in generated
                or not is_same_on_a_sheet(
                    generated[example_id].text, sheet.items[items[example_id]]
                )
                for example_id in items
            ):
                continue
            for example, item in items.items():
                for metric, rating in filled.answers.get(item, {}).items():
                    unrated = _Rated(generated[example].doc_id, {})
                    rated = cells[system, metric].setdefault(example, unrated)
                    rated.by_rater[filled.rater] = rating
    in_order = ((system, metric) for system in infilled for metric in QUESTIONS)
    return {cell: cells[cell] for cell in in_order if cell in cells}
