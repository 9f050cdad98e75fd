"""A version as one HTML page that needs nothing else."""

from collections import defaultdict
from typing import Any

from flows.report import tables
from flows.report.errors import gaps, mistakes
from flows.report.figures import Predictions, by_length, funnels, size_curves, trainings
from flows.report.rendering import render
from flows.report.tables import ratings_as_scores, tabulate
from storage import artifacts
from storage.filesystems import size_of
from storage.layout import is_our_page
from storage.names import Version, page_path, smoke_tests
from storage.records import Manifest
from storage.store import Store
from tasks.report.ratings import rated_differences, rated_scores
from tasks.report.scores import examples_in, predictions_of, scores_of
from thenwhat.benchmarks import HELD_OUT, benchmark_named
from thenwhat.benchmarks.base import RATED
from thenwhat.benchmarks.papers import LEARNING_CURVE_NOTE, MAIN_PAPER
from thenwhat.errors import InputError

_TO_RUN = "`thenwhat evaluate --data DIR`"
_FROM_CATERS = f"Get its data with `thenwhat data fetch caters --data DIR`, then run {_TO_RUN}."
# For an evaluation that did not say why.
_NOT_RUN = {
    **dict.fromkeys(("caters", "insertion", "infilling"), _FROM_CATERS),
    "mctaco": _FROM_CATERS.replace("caters", "mctaco"),
    "timex": "It needs no data: run `thenwhat evaluate`.",
    HELD_OUT: "No document of a training corpus was held out.",
}


def page(store: Store, version: Version) -> str:
    scores = scores_of(store, version)
    predictions = _predictions(store, version)
    evaluation = artifacts.load(store, version.evaluation)
    systems = sorted({score["system"] for score in scores}, key=tables.system_order)
    ratings = ratings_as_scores(rated_scores(store, version), scores, version.report.artifact)
    examples = {name: examples_in(store, version, name) for name in predictions}
    return render(
        "page.html",
        version=version,
        report=artifacts.load(store, version.report),
        smoke_tests=smoke_tests(store, version),
        paper=MAIN_PAPER,
        learning_curve_note=LEARNING_CURVE_NOTE,
        tables=tabulate([*scores, *ratings], _not_run(evaluation)),
        rated=RATED,
        rated_differences=rated_differences(store, version),
        trainings=[*trainings(store, version, systems)],
        size_curves=[*size_curves(store)],
        funnels=[*funnels(store, version)],
        lengths=[*by_length(scores, predictions, systems)],
        mistakes={
            name: [*mistakes(by_system, examples[name], name)]
            for name, by_system in predictions.items()
            if name != "infilling"
        },
        gaps=[*gaps(predictions.get("infilling", {}), examples.get("infilling", {}))],
    )


def save_page(store: Store, version: Version) -> str:
    """Write the page into the store, and say where."""
    relative = page_path(version.name)
    if size_of(store.fs, store.path(relative)) and not is_our_page(store, relative):
        raise InputError(f"{store.path(relative)} is a file of yours: use `report --html FILE`.")
    store.write(relative, page(store, version).encode())
    return store.path(relative)


def _predictions(store: Store, version: Version) -> Predictions:
    """Less those of a subset such as `caters/authors_protocol`."""
    found: dict[str, dict[str, list[dict[str, Any]]]] = defaultdict(lambda: defaultdict(list))
    for row in predictions_of(store, version):
        if not benchmark_named(row["benchmark"]).is_variant:
            found[row["benchmark"]][row["system"]].append(row)
    return found


def _not_run(evaluation: Manifest) -> dict[str, str]:
    return {**_NOT_RUN, **evaluation.details.get("not_run", {})}
