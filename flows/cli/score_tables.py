"""A version's or a sweep's scores, in the terminal."""

from typing import Any

from flows.cli.terminal import terminal
from flows.cli.training_report import in_brief
from storage import artifacts
from storage.names import Version, smoke_tests
from storage.store import Store
from tasks.report.scores import as_text, scores_of
from thenwhat.benchmarks import benchmark_named

_Score = dict[str, Any]


def show_scores(store: Store, version: Version) -> None:
    scores = scores_of(store, version)
    terminal.print(f"Version {version.name}, with 95% intervals\n")
    for benchmark in dict.fromkeys(score["benchmark"] for score in scores):
        _show_benchmark(benchmark, [score for score in scores if score["benchmark"] == benchmark])
        terminal.print()
    evaluation = artifacts.try_load(store, version.evaluation)
    not_run = evaluation.details.get("not_run", {}) if evaluation else {}
    for benchmark, why in not_run.items():
        if not benchmark_named(benchmark).is_variant:
            terminal.print(f"{benchmark}: not run. {why}")
    for system, budget in {s["system"]: s["budget"] for s in scores if s["budget"]}.items():
        terminal.print(f"{system}: {budget}")
        reference = version.models.get(system)
        if reference and (model := artifacts.try_load(store, reference)):
            terminal.print(f"  {in_brief(store, model)}")
    _explain_marks(scores)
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


def _show_benchmark(benchmark: str, scores: list[_Score]) -> None:
    sizes = {score["subset"]: score["n"] for score in scores}
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    for score in scores:
        setting = "unchecked" if score["unchecked"] else score["setting"] if score["budget"] else ""
        cells = rows.setdefault((score["system"], setting, score["metric"].replace("_", " ")), {})
        refused = f", {score['refused']} refused" if score.get("refused") else ""
        cells[score["subset"]] = as_text(score) + "*" * score["undertrained"] + refused
    subsets = (f"{subset.replace('_', ' ')}, n={n:,}" for subset, n in sizes.items())
    terminal.table(
        [benchmark, "setting", "metric", *subsets],
        ([*names, *map(cells.get, sizes)] for names, cells in rows.items()),
    )


def _explain_marks(scores: list[_Score]) -> None:
    if any(score["budget"] and score["setting"] == "zero-shot" for score in scores):
        terminal.print(
            "zero-shot: unless your corpus shares the benchmark's source (report.in_domain)"
        )
    if any(score["unchecked"] for score in scores):
        terminal.print("unchecked: these stories were not looked for in what it was trained on")
    if any(score["undertrained"] for score in scores):
        terminal.print("* undertrained: the interval does not lie above chance")
    if any(score.get("refused") for score in scores):
        terminal.print(
            "refused: too long for the model, or its answer was cut off at prompted.max_tokens, "
            "and counted as wrong"
        )
