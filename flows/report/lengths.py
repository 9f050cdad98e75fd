"""Pairwise accuracy by the number of events in a chain."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from flows.report.charts import Chart, Point, Series, colour_of
from flows.report.columns import Score
from flows.report.layouts import system_order

_LONGEST = 6  # longer chains are few, and are counted with these
Predictions = Mapping[str, Mapping[str, Sequence[Score]]]  # by benchmark and system


def by_length(
    scores: Sequence[Score], predictions: Predictions, systems: Sequence[str]
) -> Iterator[Chart]:
    settings: dict[str, dict[str, str]] = defaultdict(dict)
    for score in scores:
        if (score["subset"], score["metric"]) == ("all", "pairwise_accuracy"):
            settings[score["benchmark"]][score["system"]] = score["setting"]
    for benchmark, setting_of in settings.items():
        series, ticks = [], {}
        for system in sorted(setting_of, key=system_order):
            shares = defaultdict(list)
            for row in predictions[benchmark][system]:
                shares[min(len(row["gold"]), _LONGEST)].append(100 * row["pairwise_accuracy"])
            points = [
                Point(length, fmean(own), note=f"{fmean(own):.1f}")
                for length, own in sorted(shares.items())
            ]
            ticks = {float(n): _tick(n, len(own)) for n, own in sorted(shares.items())}
            label = system + ", in-domain" * (setting_of[system] == "in-domain")
            series.append(Series(label, points, colour_of(system, systems), system == "random"))
        if len(ticks) > 1:
            yield Chart(benchmark, "events", series, size=(500, 290), x_ticks=ticks, chance=50)


def _tick(length: int, examples: int) -> str:
    return f"{length}{'+' * (length == _LONGEST)}\nn={examples:,}"
