"""Score predictions, and compare two sets of them with a paired bootstrap."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from storage import artifacts
from storage.names import Version
from storage.store import Store
from thenwhat.benchmarks import benchmark_named
from thenwhat.benchmarks.base import Metric
from thenwhat.errors import InputError
from thenwhat.metrics import Estimate, bootstrap

_KEY = ("system", "benchmark", "subset", "metric")
_Row = dict[str, Any]


def score_predictions(predictions: Iterable[_Row]) -> Iterator[_Row]:
    """A score for each system, benchmark, subset and metric. `run_as` names the spec."""
    for key, (metric, rows) in _group_by_score(predictions).items():
        counts = [metric.counts(row) for row in rows]
        estimate = bootstrap(counts, _stories(rows), metric.of_totals, (metric.lowest, 1))
        yield {
            **dict(zip(_KEY, key, strict=True)),
            **_in_percent(estimate),
            "n": len(rows),
            "chance": round(100 * fmean(map(metric.chance, rows)), 2) if metric.chance else None,
            "refused": sum(bool(row.get("refused")) for row in rows),
            "run_as": rows[0]["benchmark"],
        }


def compare(store: Store, before: Version, after: Version) -> Iterator[_Row]:
    """Each score of either version. Only those on the same examples have a paired difference."""
    old, new = (
        {tuple(score[key] for key in _KEY): score for score in scores_of(store, version)}
        for version in (before, after)
    )
    old_rows, new_rows = (
        _group_by_score(predictions_of(store, version)) for version in (before, after)
    )
    for key in old | new:
        difference: dict[str, float | None] = dict.fromkeys(("value", "low", "high"))
        if key in old and key in new and old[key]["examples"] == new[key]["examples"]:
            difference |= _in_percent(_paired_difference(*old_rows[key], new_rows[key][1]))
        yield {
            **dict(zip(_KEY, key, strict=True)),
            "before": old[key]["value"] if key in old else None,
            "after": new[key]["value"] if key in new else None,
            "difference": difference.pop("value"),
            **difference,
        }


def against(store: Store, version: Version, other: str) -> Iterator[_Row]:
    """Each system's paired difference from `other`, wherever both were run."""
    by_score = _group_by_score(predictions_of(store, version))
    if other not in (systems := dict.fromkeys(key[0] for key in by_score)):
        raise InputError(f"{version.name} has no system {other}: choose from {', '.join(systems)}.")
    for key, (metric, rows) in by_score.items():
        if key[0] != other and (reference := by_score.get((other, *key[1:]))):
            difference = _in_percent(_paired_difference(metric, reference[1], rows))
            named = dict(zip(_KEY, key, strict=True))
            yield {**named, "against": other, "difference": difference.pop("value"), **difference}


def scores_of(store: Store, version: Version) -> list[_Row]:
    return list(store.read_rows(artifacts.load(store, version.report).files["scores"]))


def predictions_of(store: Store, version: Version) -> Iterator[_Row]:
    return store.read_rows(artifacts.load(store, version.evaluation).files.get("predictions", []))


def examples_in(store: Store, version: Version, benchmark: str) -> dict[str, _Row]:
    """A benchmark's examples by id. `benchmark` is the name in its predictions."""
    files = artifacts.load(store, version.evaluation).table(f"examples {benchmark}")
    return {row["example_id"]: row for row in store.read_rows(files)}


def as_text(score: Mapping[str, Any]) -> str:
    return f"{score['value']:.1f} ({score['low']:.1f}-{score['high']:.1f})"


def _group_by_score(
    predictions: Iterable[_Row],
) -> dict[tuple[str, ...], tuple[Metric, list[_Row]]]:
    rows, metrics = defaultdict(list), {}
    for row in predictions:
        benchmark = benchmark_named(row["benchmark"], row.get("task"))
        name, _, separate_subset = row["benchmark"].partition("/")
        for subset in [separate_subset] if separate_subset else benchmark.subsets(row):
            for metric_name, metric in benchmark.task.metrics.items():
                key = (row["system"], name, subset, metric_name)
                rows[key].append(row)
                metrics[key] = metric
    return {key: (metrics[key], rows[key]) for key in rows}


def _paired_difference(metric: Metric, before: Sequence[_Row], after: Sequence[_Row]) -> Estimate:
    pairs = [[*metric.counts(a), *metric.counts(b)] for a, b in zip(before, after, strict=True)]

    def of_totals(totals: Any) -> float:
        old, new = map(metric.of_totals, np.split(totals, 2))
        return new - old

    return bootstrap(pairs, _stories(after), of_totals, (metric.lowest - 1, 1 - metric.lowest))


def _stories(rows: Sequence[_Row]) -> list[str]:
    return [row["doc_id"] for row in rows]


def _in_percent(estimate: Estimate) -> dict[str, float]:
    return {name: round(100 * value, 2) for name, value in estimate._asdict().items()}
