"""The report: a version as one self-contained HTML page."""

from collections import defaultdict
from typing import Any

from flows.report.errors import gaps, mistakes
from flows.report.figures import Predictions, by_length, funnels, size_curves, trainings
from flows.report.overview import score_charts
from flows.report.rendering import render
from flows.report.tables import ratings_as_scores, system_order, tabulate
from storage import artifacts
from storage.filesystems import size_of
from storage.layout import is_our_page
from storage.names import Version, page_path, smoke_tests
from storage.store import Store
from tasks.report.ratings import rated_differences, rated_scores
from tasks.report.scores import examples_in, predictions_of, scores_of
from thenwhat.benchmarks import benchmark_named
from thenwhat.benchmarks.base import RATED
from thenwhat.benchmarks.papers import LEARNING_CURVE_NOTE, MAIN_PAPER
from thenwhat.benchmarks.tasks import INFILLING
from thenwhat.benchmarks.timelines import TIMELINE
from thenwhat.errors import InputError


def page(store: Store, version: Version) -> str:
    scores = scores_of(store, version)
    predictions = _predictions(store, version)
    evaluation = artifacts.load(store, version.evaluation)
    systems = sorted({score["system"] for score in scores}, key=system_order)
    ratings = ratings_as_scores(rated_scores(store, version), scores, version.report.artifact)
    examples = {name: examples_in(store, version, name) for name in predictions}
    infilling = [name for name in predictions if benchmark_named(name).task.name == INFILLING.name]
    tables = tabulate([*scores, *ratings], evaluation.details.get("not_run"))
    return render(
        "page.html",
        version=version,
        report=artifacts.load(store, version.report),
        smoke_tests=smoke_tests(store, version),
        paper=MAIN_PAPER,
        learning_curve_note=LEARNING_CURVE_NOTE,
        charts=score_charts(tables),
        tables=[table for table in tables if table.is_measured],
        unmeasured_tables=[table for table in tables if not table.is_measured],
        rated=RATED,
        rated_differences=rated_differences(store, version),
        trainings=list(trainings(store, version, systems)),
        size_curves=list(size_curves(store)),
        funnels=list(funnels(store, version)),
        lengths=list(by_length(scores, predictions, systems)),
        mistakes={
            name: list(mistakes(by_system, examples[name], name))
            for name, by_system in predictions.items()
            if name not in infilling
        },
        gaps=[gap for name in infilling for gap in gaps(predictions[name], examples[name])],
    )


def save_page(store: Store, version: Version) -> str:
    """Write the page into the store, and return its path."""
    relative = page_path(version.name)
    if size_of(store.fs, store.path(relative)) and not is_our_page(store, relative):
        raise InputError(f"{store.path(relative)} is a file of yours: use `report --html FILE`.")
    store.write(relative, page(store, version).encode())
    return store.path(relative)


def _predictions(store: Store, version: Version) -> Predictions:
    """The predictions to browse: not timelines, nor variants such as `caters/authors_protocol`."""
    grouped: dict[str, dict[str, list[dict[str, Any]]]] = defaultdict(lambda: defaultdict(list))
    for row in predictions_of(store, version):
        benchmark = benchmark_named(row["benchmark"])
        if not benchmark.is_variant and benchmark.task is not TIMELINE:
            grouped[row["benchmark"]][row["system"]].append(row)
    return grouped
