"""Accuracy against the number of training chains, from a store's sweeps: the paper's Figure 6."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from flows.report.charts import COLOURS, Chart, Point, Series
from flows.report.columns import Score
from storage import sweeps
from storage.store import Store
from tasks.sweeping import summary
from thenwhat.benchmarks.papers import LEARNING_CURVE_BENCHMARK
from thenwhat.models import TRAINED

SIZE = "sample.chains"


class SizeCurve(NamedTuple):
    sweep: str
    budgets: list[str]
    chart: Chart


def size_curves(store: Store) -> Iterator[SizeCurve]:
    for sweep in sweeps.every(store):
        by_benchmark = defaultdict(list)
        for row in filter(_is_on_a_curve, summary(sweep)):
            by_benchmark[row["benchmark"]].append(row)
        # The paper's benchmark, if it was run: held-out chains change with the corpus.
        for benchmark in by_benchmark.keys() & {LEARNING_CURVE_BENCHMARK} or by_benchmark:
            series = [*_series(by_benchmark[benchmark])]
            chart = Chart(
                benchmark, "training chains", series, size=(640, 320), logarithmic=True, chance=50
            )
            yield SizeCurve(sweep.name, _budgets(sweep), chart)


def _is_on_a_curve(row: Score) -> bool:
    return bool(
        {SIZE, sweeps.CORPUS} & row["settings"].keys()
        and (row["subset"], row["metric"]) == ("all", "pairwise_accuracy")
        and row["system"] in TRAINED
        and row["training_chains"]
    )


def _series(rows: Sequence[Score]) -> Iterator[Series]:
    lines = defaultdict(list)
    for row in sorted(rows, key=lambda row: row["training_chains"]):
        others = (f"{key}={value}" for key, value in row["settings"].items() if key != SIZE)
        setting = ["in-domain"] * (row["setting"] == "in-domain")
        lines[", ".join([row["system"], *others, *setting])].append(_point(row))
    for at, (label, points) in enumerate(lines.items()):
        yield Series(label, points, f"c{at % COLOURS}")


def _point(row: Score) -> Point:
    spread = "" if row["spread"] is None else f" ± {row['spread']:.1f} over {row['runs']} runs"
    note = f"{row['mean']:.1f}{spread}" + ", undertrained" * row["undertrained"]
    return Point(row["training_chains"], row["mean"], row["spread"] or 0, note)


def _budgets(sweep: sweeps.Sweep) -> list[str]:
    stated = (score.get("budget") for point in sweep.points for score in point.scores)
    return [*dict.fromkeys(filter(None, stated))]
