"""Print scores in the terminal: a version's, a sweep's, and paired differences."""

from typing import Any

from flows.cli.terminal import terminal
from flows.cli.training_report import training_summary
from storage import artifacts
from storage.names import Version, smoke_tests
from storage.store import Store
from tasks.report.scores import against, as_text, compare, scores_of
from thenwhat.benchmarks import benchmark_named

_CELL = ("benchmark", "system", "subset", "metric")
_PAIRED_HEADING = "Each difference has the 95% interval of a paired bootstrap\n"
_Score = dict[str, Any]


def show_scores(store: Store, version: Version) -> None:
    scores = scores_of(store, version)
    terminal.print(f"Version {version.name}, with 95% intervals\n")
    for benchmark in dict.fromkeys(score["benchmark"] for score in scores):
        _show_benchmark(benchmark, [score for score in scores if score["benchmark"] == benchmark])
        terminal.print()
    evaluation = artifacts.try_load(store, version.evaluation)
    not_run = evaluation.details.get("not_run", {}) if evaluation else {}
    for benchmark, reason in not_run.items():
        if not benchmark_named(benchmark).is_variant:
            terminal.print(f"{benchmark}: not run. {reason}")
    for system, budget in {s["system"]: s["budget"] for s in scores if s["budget"]}.items():
        terminal.print(f"{system}: {budget}")
        reference = version.models.get(system)
        if reference and (model := artifacts.try_load(store, reference)):
            terminal.print(f"  {training_summary(store, model)}")
    _print_footnotes(scores)
    if smoke_tests(store, version):
        terminal.print("This is a smoke test: it shows that the pipeline runs, not what it learns.")


def show_sweep(name: str, summary: list[_Score]) -> None:
    from flows.report.sweeps import sweep_tables

    terminal.print(f"Sweep {name}: mean ± standard deviation over seeds")
    for title, headings, rows in sweep_tables(summary):
        terminal.print(f"\n{title}")
        terminal.table(headings, rows)
    if any(row["undertrained"] for row in summary):
        terminal.print("\n* undertrained: a run's interval does not lie above chance")


def show_comparison(store: Store, before: Version, after: Version, as_json: bool) -> None:
    rows = list(compare(store, before, after))
    if as_json:
        terminal.json(rows)
        return
    terminal.print(_PAIRED_HEADING)
    terminal.table(
        [*_CELL, before.name, after.name, "difference"],
        (
            [
                *(row[key] for key in _CELL),
                *(None if row[key] is None else f"{row[key]:.1f}" for key in ("before", "after")),
                _difference(row),
            ]
            for row in sorted(rows, key=lambda row: row["benchmark"])
        ),
    )


def show_differences(store: Store, version: Version, other: str, as_json: bool) -> None:
    rows = sorted(against(store, version, other), key=lambda row: row["benchmark"])
    if as_json:
        terminal.json(rows)
        return
    terminal.print(_PAIRED_HEADING)
    lines = ([*(row[key] for key in _CELL), _difference(row)] for row in rows)
    terminal.table([*_CELL, f"above {other}"], lines)


def _difference(row: dict[str, Any]) -> str:
    if row["difference"] is not None:
        return f"{row['difference']:+.1f} ({row['low']:+.1f} to {row['high']:+.1f})"
    return "" if None in (row["before"], row["after"]) else "other examples"


def _show_benchmark(benchmark: str, scores: list[_Score]) -> None:
    sizes = {score["subset"]: score["n"] for score in scores}
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    for score in scores:
        setting = "unchecked" if score["unchecked"] else score["setting"] if score["budget"] else ""
        cells = rows.setdefault((score["system"], setting, score["metric"].replace("_", " ")), {})
        refused = f", {score['refused']} refused" if score.get("refused") else ""
        star = "*" if score["undertrained"] else ""
        cells[score["subset"]] = as_text(score) + star + refused
    subsets = (f"{subset.replace('_', ' ')}, n={n:,}" for subset, n in sizes.items())
    terminal.table(
        [benchmark, "setting", "metric", *subsets],
        ([*names, *map(cells.get, sizes)] for names, cells in rows.items()),
    )


def _print_footnotes(scores: list[_Score]) -> None:
    if any(score["budget"] and score["setting"] == "zero-shot" for score in scores):
        terminal.print(
            "zero-shot: unless your corpus shares the benchmark's source (report.in_domain)"
        )
    if any(score["unchecked"] for score in scores):
        terminal.print("unchecked: its training data was not searched for the benchmark's stories")
    if any(score["undertrained"] for score in scores):
        terminal.print("* undertrained: the interval does not lie above chance")
    if any(score.get("refused") for score in scores):
        terminal.print(
            "refused: too long for the model, or its answer was cut off at prompted.max_tokens, "
            "and counted as wrong"
        )
