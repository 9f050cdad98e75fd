"""How stages, scores and commands read in the terminal."""

import shlex
from typing import Any

from flows.cli.options import DEFAULT_STORE
from flows.cli.terminal import terminal
from flows.cli.training_report import in_brief
from storage import artifacts, runs
from storage.names import Version
from storage.records import Manifest
from storage.runs import RunRecord, StageRecord
from storage.store import Store
from tasks.scoring import as_text, scores_of
from thenwhat.benchmarks import BENCHMARKS, HELD_OUT


def size(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.1f} MB"


def store_option(store: Store) -> str:
    return "" if store.root == Store(DEFAULT_STORE).root else f" --store {shlex.quote(store.root)}"


def rerun_command(store: Store, stage: str, run_id: str) -> str:
    which = "" if run_id == runs.find_run(store).id else f" --run {run_id}"
    return f"thenwhat rerun {stage}{which}{store_option(store)}"


def command_to_go_on(store: Store, run: RunRecord) -> str | None:
    unfinished = run.first_unfinished() or (run.stages[-1] if run.error else None)
    if unfinished is None or run.is_live():
        return None
    return f"{rerun_command(store, unfinished.stage, run.id)} --onward"


def stage_row(entry: StageRecord, manifest: Manifest | None) -> dict[str, Any]:
    made = manifest.model_dump(include={"counts", "drops", "seconds", "commit"}) if manifest else {}
    return {**entry.model_dump(exclude={"result", "inherited", "afresh"}), **made}


def show_scores(store: Store, version: Version) -> None:
    scores = scores_of(store, version)
    terminal.print(f"Version {version.name}: pairwise accuracy, with 95% intervals")
    for benchmark in [*BENCHMARKS, HELD_OUT]:
        terminal.print()
        if own := [score for score in scores if score["benchmark"] == benchmark]:
            _show_benchmark(benchmark, own)
        elif benchmark == HELD_OUT:
            terminal.print(f"{benchmark}: not run, as no source document was held out.")
        else:
            terminal.print(
                f"{benchmark}: not run. Pass --data DIR, with its files in DIR/{benchmark}."
            )
    terminal.print()
    for system, budget in {s["system"]: s["budget"] for s in scores if s["budget"]}.items():
        terminal.print(f"{system}: {budget}")
        if model := artifacts.load_if_whole(store, version.models[system]):
            terminal.print(f"  {in_brief(store, model)}")
    if any(score["budget"] and score["setting"] == "zero-shot" for score in scores):
        terminal.print(
            "zero-shot: unless your corpus shares the benchmark's source (report.in_domain)"
        )
    if any(score["unchecked"] for score in scores):
        terminal.print("unchecked: trained without this --data, so it may have seen these stories")
    if any(score["undertrained"] for score in scores):
        terminal.print("* undertrained: the interval does not lie above chance, which is 50")


def _show_benchmark(benchmark: str, scores: list[dict[str, Any]]) -> None:
    sizes = {score["subset"]: score["n"] for score in scores}
    rows: dict[str, list[str]] = {}
    for score in scores:
        cell = as_text(score) + ("*" if score["undertrained"] else "")
        setting = "unchecked" if score["unchecked"] else score["setting"] if score["budget"] else ""
        rows.setdefault(score["system"], [score["system"], setting]).append(cell)
    subsets = (f"{subset.replace('_', ' ')}, n={n:,}" for subset, n in sizes.items())
    terminal.table([benchmark, "setting", *subsets], rows.values())
