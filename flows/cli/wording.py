"""How stages and scores read in the terminal."""

from collections.abc import Mapping
from typing import Any

from flows.cli.terminal import terminal
from storage import artifacts
from storage.names import Version
from storage.records import Manifest
from storage.runs import StageRecord
from storage.store import Store
from thenwhat.benchmarks import BENCHMARKS, HELD_OUT


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def summary(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or "empty"


def stage_label(entry: StageRecord) -> str:
    return f"{entry.stage} {entry.system}" if entry.system else entry.stage


def stage_row(entry: StageRecord, manifest: Manifest | None) -> dict[str, Any]:
    made = manifest.model_dump(include={"counts", "drops", "seconds", "commit"}) if manifest else {}
    return {**entry.model_dump(exclude={"result"}), **made}


def scores_of(store: Store, version: Version) -> list[dict[str, Any]]:
    return list(store.read_rows(artifacts.load(store, version.report).files["scores"]))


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
    if any(score["budget"] and score["setting"] == "zero-shot" for score in scores):
        terminal.print(
            "zero-shot: unless your corpus shares the benchmark's source (report.in_domain)"
        )
    if any(score["undertrained"] for score in scores):
        terminal.print("* undertrained: the interval does not lie above chance, which is 50")


def _show_benchmark(benchmark: str, scores: list[dict[str, Any]]) -> None:
    sizes = {score["subset"]: score["n"] for score in scores}
    rows: dict[str, list[str]] = {}
    for score in scores:
        mark = "*" if score["undertrained"] else ""
        cell = f"{score['value']:.1f} ({score['low']:.1f}-{score['high']:.1f}){mark}"
        setting = score["setting"] if score["budget"] else ""
        rows.setdefault(score["system"], [score["system"], setting]).append(cell)
    subsets = (f"{subset.replace('_', ' ')}, n={n:,}" for subset, n in sizes.items())
    terminal.table([benchmark, "setting", *subsets], rows.values())
