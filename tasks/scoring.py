"""Predictions to scores, and to the differences between two sets of them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from storage import artifacts
from storage.names import Version
from storage.store import Store
from thenwhat.metrics import bootstrap_mean

_FEWEST_EVENTS = {"all": 2, "3_or_more": 3}
_CELL = ("system", "benchmark", "subset")
_Row = dict[str, Any]


def score_predictions(predictions: Iterable[_Row]) -> Iterator[_Row]:
    for cell, rows in _by_cell(predictions).items():
        yield {
            **dict(zip(_CELL, cell, strict=True)),
            "metric": "pairwise_accuracy",
            **_estimate([row["pairwise_accuracy"] for row in rows], rows),
            "n": len(rows),
        }


def scores_of(store: Store, version: Version) -> list[_Row]:
    return list(store.read_rows(artifacts.load(store, version.report).files["scores"]))


def compare(store: Store, before: Version, after: Version) -> Iterator[_Row]:
    """Each score of either version. Only those on the same examples have a paired difference."""
    old, new = (
        {tuple(score[key] for key in _CELL): score for score in scores_of(store, version)}
        for version in (before, after)
    )
    old_rows, new_rows = (_by_cell(predictions_of(store, one)) for one in (before, after))
    for cell in old | new:
        difference: dict[str, float | None] = dict.fromkeys(("value", "low", "high"))
        if cell in old and cell in new and old[cell]["examples"] == new[cell]["examples"]:
            pairs = zip(old_rows[cell], new_rows[cell], strict=True)
            gains = [b["pairwise_accuracy"] - a["pairwise_accuracy"] for a, b in pairs]
            difference |= _estimate(gains, new_rows[cell])
        yield {
            **dict(zip(_CELL, cell, strict=True)),
            "before": old[cell]["value"] if cell in old else None,
            "after": new[cell]["value"] if cell in new else None,
            "difference": difference.pop("value"),
            **difference,
        }


def predictions_of(store: Store, version: Version) -> Iterator[_Row]:
    return store.read_rows(artifacts.load(store, version.evaluation).files.get("predictions", []))


def as_text(score: Mapping[str, Any]) -> str:
    return f"{score['value']:.1f} ({score['low']:.1f}-{score['high']:.1f})"


def _by_cell(predictions: Iterable[_Row]) -> dict[tuple[str, ...], list[_Row]]:
    cells: dict[tuple[str, ...], list[_Row]] = defaultdict(list)
    for row in predictions:
        for subset, fewest in _FEWEST_EVENTS.items():
            if len(row["gold"]) >= fewest:
                cells[row["system"], row["benchmark"], subset].append(row)
    return cells


def _estimate(shares: list[float], rows: list[_Row]) -> dict[str, float]:
    estimate = bootstrap_mean([100 * share for share in shares], [row["doc_id"] for row in rows])
    return {name: round(value, 2) for name, value in estimate._asdict().items()}
