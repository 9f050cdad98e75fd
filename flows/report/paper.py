"""The papers' figures, and what sets them apart from ours."""

import math
import tomllib
from importlib.resources import files
from typing import Any

PAPER, METR = (
    tomllib.loads(files(__package__).joinpath(name).read_text("utf-8"))
    for name in ("paper.toml", "metr.toml")
)


def figures(benchmark: str, subset: str, metric: str) -> dict[str, float]:
    """By system. The authors' protocol is how their main figures were probably measured."""
    table = _paper_of(benchmark)["benchmarks"].get(benchmark, {"columns": []})
    column = ["all" if subset == "authors_protocol" else subset, metric]
    if column not in table["columns"]:
        return {}
    at = table["columns"].index(column)
    rows = table["figures"].items()
    return {system: row[at] for system, row in rows if at < len(row) and not math.isnan(row[at])}


def setting(benchmark: str) -> str:
    return str(_paper_of(benchmark).get("setting", "zero-shot"))


def differences(benchmark: str) -> str:
    paper = _paper_of(benchmark)
    return f"{paper['setup']} {paper['benchmarks'][benchmark]['examples']}"


def _paper_of(benchmark: str) -> dict[str, Any]:
    return METR if benchmark in METR["benchmarks"] else PAPER
