"""The data of the report's figures: chain length, training size, training curves and the corpus."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import fmean, harmonic_mean
from typing import Any, NamedTuple

from flows.report.charts import COLOURS, Chart, Point, Series, colour_of
from flows.report.tables import Score, system_order
from storage import artifacts, sweeps
from storage.names import Version
from storage.records import Manifest
from storage.store import Store
from tasks.report.sweeps import summary
from thenwhat.benchmarks.papers import LEARNING_CURVE_BENCHMARK
from thenwhat.models import TRAINED
from training.state import curve

_MAX_LENGTH = 6  # longer chains are few, and are counted with these
Predictions = Mapping[str, Mapping[str, Sequence[Score]]]  # by benchmark and system
SIZE = "sample.chains"
_MAX_POINTS = 100
_VALIDATION = "Validation"
_Steps = Sequence[dict[str, Any]]
_FUNNEL_STAGES = ("ingest", "extract", "chain", "sample")
_COUNT_LABELS = {"sources": "books or stories", "of 3 or more events": "chains of 3 or more events"}


class SizeCurve(NamedTuple):
    sweep: str
    budgets: list[str]
    chart: Chart


class Training(NamedTuple):
    system: str
    budget: str
    minutes: float
    charts: list[Chart]


class Bar(NamedTuple):
    name: str
    number: int
    percent: float  # of the longest, on a logarithmic scale: the units differ


class Stage(NamedTuple):
    name: str
    bars: list[Bar]
    drops: dict[str, int]


def by_length(
    scores: Sequence[Score], predictions: Predictions, systems: Sequence[str]
) -> Iterator[Chart]:
    """Pairwise accuracy by the number of events in a chain, for each ordering benchmark."""
    settings: dict[str, dict[str, str]] = defaultdict(dict)
    for score in scores:
        if (score["subset"], score["metric"]) == ("all", "pairwise_accuracy"):
            settings[score["benchmark"]][score["system"]] = score["setting"]
    for benchmark, setting_of in settings.items():
        series: list[Series] = []
        ticks = {}
        for system in sorted(setting_of, key=system_order):
            accuracies = defaultdict(list)
            for row in predictions[benchmark][system]:
                accuracies[min(len(row["gold"]), _MAX_LENGTH)].append(
                    100 * row["pairwise_accuracy"]
                )
            points = [
                Point(length, fmean(values), note=f"{fmean(values):.1f}")
                for length, values in sorted(accuracies.items())
            ]
            ticks = {float(n): _tick(n, len(values)) for n, values in sorted(accuracies.items())}
            label = f"{system}, in-domain" if setting_of[system] == "in-domain" else system
            colour = colour_of(system, systems)
            # Baselines come first and are all grey, so a dash tells the first from the next.
            series.append(Series(label, points, colour, dashed=colour == "grey" and not series))
        if len(ticks) > 1:
            yield Chart(benchmark, "events", series, size=(500, 290), x_ticks=ticks, chance=50)


def _tick(length: int, examples: int) -> str:
    label = f"{length}+" if length == _MAX_LENGTH else str(length)
    return f"{label}\nn={examples:,}"


def size_curves(store: Store) -> Iterator[SizeCurve]:
    """Accuracy by the number of training chains, from the store's sweeps: the paper's Figure 6."""
    for sweep in sweeps.load_all(store):
        by_benchmark = defaultdict(list)
        for row in filter(_is_on_a_curve, summary(sweep)):
            by_benchmark[row["benchmark"]].append(row)
        # The paper's benchmark, if it was run: held-out chains change with the corpus.
        for benchmark in by_benchmark.keys() & {LEARNING_CURVE_BENCHMARK} or by_benchmark:
            series = list(_series(by_benchmark[benchmark]))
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
        setting = ["in-domain"] if row["setting"] == "in-domain" else []
        lines[", ".join([row["system"], *others, *setting])].append(_point(row))
    for i, (label, points) in enumerate(lines.items()):
        yield Series(label, points, f"c{i % COLOURS}")


def _point(row: Score) -> Point:
    spread = "" if row["spread"] is None else f" ± {row['spread']:.1f} over {row['runs']} runs"
    caveat = ", undertrained" if row["undertrained"] else ""
    note = f"{row['mean']:.1f}{spread}{caveat}"
    return Point(row["training_chains"], row["mean"], row["spread"] or 0, note)


def _budgets(sweep: sweeps.Sweep) -> list[str]:
    stated = (score.get("budget") for point in sweep.points for score in point.scores)
    return list(dict.fromkeys(filter(None, stated)))


def trainings(store: Store, version: Version, systems: Sequence[str]) -> Iterator[Training]:
    """Each trained model's loss, validation accuracy, learning rate and throughput."""
    for system in sorted(version.models, key=system_order):
        model = artifacts.load(store, version.models[system])
        if not model.rows("history"):  # pretrained or imported
            continue
        steps = list(curve(store, model))
        lines = {
            "Loss": _means(steps, "loss", fmean),
            _VALIDATION: [_validation(step) for step in steps if step["validation"] is not None],
            "Learning rate": _means(steps, "rate", fmean),
            "Examples a second": _means(steps, "examples_per_second", harmonic_mean),
        }
        colour = colour_of(system, [*systems, system])
        charts = [
            Chart(name, "step", [Series(system, points, colour)], from_zero=name != _VALIDATION)
            for name, points in lines.items()
        ]
        minutes = sum(step["seconds"] for step in steps) / 60
        yield Training(system, model.details.get("budget", ""), minutes, charts)


def _means(steps: _Steps, key: str, mean: Callable[[list[float]], float]) -> list[Point]:
    length = math.ceil(len(steps) / _MAX_POINTS)
    windows = (steps[start : start + length] for start in range(0, len(steps), length))
    return [Point(window[-1]["step"], mean([step[key] for step in window])) for window in windows]


def _validation(step: dict[str, Any]) -> Point:
    kept = ", kept" if step["kept"] else ""
    note = f"{step['validation']:.1f} at step {step['step']:,}{kept}"
    return Point(step["step"], step["validation"], note=note)


def funnels(store: Store, version: Version) -> Iterator[tuple[str, list[Stage]]]:
    """What each stage kept and dropped, for each dataset. A model trained further has several."""
    for dataset in artifacts.ancestry(store, [version.report]):
        if dataset.stage == "sample":
            ancestors = artifacts.ancestry(store, [dataset.reference()])
            manifests = [manifest for manifest in ancestors if manifest.stage in _FUNNEL_STAGES]
            largest = max(
                (n for manifest in manifests for n in _counts(manifest).values()), default=0
            )
            yield dataset.artifact, [_stage(manifest, largest) for manifest in manifests]


def _counts(manifest: Manifest) -> dict[str, int]:
    files = {"files": len(manifest.revisions["files"])} if "files" in manifest.revisions else {}
    return files | manifest.counts


def _stage(manifest: Manifest, largest: int) -> Stage:
    bars = [
        Bar(
            _COUNT_LABELS.get(name, name),
            count,
            round(100 * math.log1p(count) / math.log1p(largest or 1)),
        )
        for name, count in _counts(manifest).items()
    ]
    drops = sorted(manifest.drops.items(), key=lambda drop: -drop[1])
    return Stage(manifest.stage, bars, {reason: count for reason, count in drops if count})
