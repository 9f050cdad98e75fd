"""Summarise a sweep: the mean and standard deviation of each score over seeds."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from statistics import fmean, stdev
from typing import Any

from storage.sweeps import CORPUS, Point, Sweep

_CELL = ("system", "benchmark", "subset", "metric")
_MAX_FILES_NAMED = 3
_Row = dict[str, Any]


def summary(sweep: Sweep) -> list[_Row]:
    """A row for each score of each group of finished points that differ in nothing but seeds.

    Its `settings` are those that were varied, and any other in which the groups differ.
    """
    by_settings: dict[str, list[Point]] = defaultdict(list)
    for point in sweep.points:
        if point.state == "done":
            by_settings[_as_key([_without_seeds(point.settings), point.inputs])].append(point)
    groups = list(by_settings.values())
    return [
        {"settings": settings, **row}
        for settings, points in zip(_distinguishing_settings(groups), groups, strict=True)
        for row in _over_seeds(points)
    ]


def _without_seeds(settings: Mapping[str, Any]) -> _Row:
    return {key: value for key, value in settings.items() if not key.endswith(".seed")}


def _as_key(value: object) -> str:
    return json.dumps(value, sort_keys=True)


def _distinguishing_settings(groups: Sequence[Sequence[Point]]) -> list[_Row]:
    all_settings = [_without_seeds(points[0].settings) for points in groups]
    varied = {key for points in groups for point in points for key in point.varied}
    keys = [
        key
        for key in dict.fromkeys(key for settings in all_settings for key in settings)
        if key in varied or len({_as_key(settings.get(key)) for settings in all_settings}) > 1
    ]
    shown = [{key: settings.get(key) for key in keys} for settings in all_settings]
    if CORPUS in keys:
        corpora = _corpus_names([settings[CORPUS] for settings in all_settings])
        for settings, name in zip(shown, corpora, strict=True):
            settings[CORPUS] = name
    # A corpus, a benchmark or a base model may have changed under its name.
    counts = Counter(map(_as_key, shown))
    return [
        settings | ({"inputs": points[0].inputs} if counts[_as_key(settings)] > 1 else {})
        for settings, points in zip(shown, groups, strict=True)
    ]


def _corpus_names(corpora: Sequence[Sequence[str] | str]) -> Iterator[str]:
    """A short name for each corpus, without the folder that they all share."""
    entry_lists = [[corpus] if isinstance(corpus, str) else corpus for corpus in corpora]
    folders = [entry.rstrip("/").split("/")[:-1] for corpus in entry_lists for entry in corpus]
    shared = len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*folders, strict=False))))
    for entries in entry_lists:
        first, *more = (entry.split("/", shared)[-1] for entry in entries)
        is_long = len(entries) > _MAX_FILES_NAMED
        yield f"{first} and {len(more)} more" if is_long else " + ".join([first, *more])


def _over_seeds(points: Sequence[Point]) -> Iterator[_Row]:
    cells: dict[tuple[str, ...], list[_Row]] = defaultdict(list)
    for point in points:
        for score in point.scores:
            cells[tuple(score[key] for key in _CELL)].append(score)
    # The seed of the split decides how many chains are left to draw from.
    chain_counts = [point.training_chains for point in points if point.training_chains is not None]
    for cell, scores in cells.items():
        values = [score["value"] for score in scores]
        yield {
            "training_chains": round(fmean(chain_counts)) if chain_counts else None,
            **dict(zip(_CELL, cell, strict=True)),
            "mean": round(fmean(values), 2),
            "spread": round(stdev(values), 2) if len(values) > 1 else None,
            "runs": len(values),
            "setting": scores[0].get("setting"),
            "budget": " or ".join(dict.fromkeys(s["budget"] for s in scores if s.get("budget"))),
            "undertrained": any(score.get("undertrained") for score in scores),
        }
