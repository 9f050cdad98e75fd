"""The paper's figures, and what sets them apart from ours."""

import tomllib
from importlib.resources import files

PAPER = tomllib.loads(files(__package__).joinpath("paper.toml").read_text("utf-8"))


def figures(benchmark: str, subset: str, metric: str) -> dict[str, float]:
    """By system. The authors' protocol is how their main figures were probably measured."""
    table = PAPER["benchmarks"].get(benchmark, {"columns": []})
    column = ["all" if subset == "authors_protocol" else subset, metric]
    if column not in table["columns"]:
        return {}
    at = table["columns"].index(column)
    return {system: row[at] for system, row in table["figures"].items() if at < len(row)}


def differences(benchmark: str) -> str:
    return f"{PAPER['setup']} {PAPER['benchmarks'][benchmark]['examples']}"
