"""The registry of benchmarks. To add one, write a module that ends in its specs, and list it."""

from thenwhat.benchmarks import (
    caters,
    custom,
    esl,
    infilling,
    insertion,
    mctaco,
    proscript,
    rocstories,
    timelines,
    timex,
)
from thenwhat.benchmarks.base import BenchmarkSpec, Dataset, TableLayout
from thenwhat.benchmarks.custom import HELD_OUT

__all__ = ["BENCHMARKS", "HELD_OUT", "BenchmarkSpec", "register"]

BENCHMARKS: dict[str, BenchmarkSpec] = {}


def register(spec: BenchmarkSpec) -> BenchmarkSpec:
    if spec.name in BENCHMARKS or spec.name == HELD_OUT:
        raise ValueError(f"There is already a benchmark named {spec.name}.")
    BENCHMARKS[spec.name] = spec
    return spec


# Artifact ids depend on this order, so a new module goes at the end.
for _module in (caters, mctaco, insertion, infilling, timex, rocstories, esl, timelines, proscript):
    for _spec in _module.SPECS:
        register(_spec)


def benchmark_named(name: str, task: str | None = None) -> BenchmarkSpec:
    """Look up a spec. An unregistered name is the held-out chains, or a user's file."""
    return BENCHMARKS.get(name) or custom.spec(name, task)


def spec_name(benchmark: str, subset: str) -> str:
    """The name of the spec behind a score: it has the subset only if that is run separately."""
    name = f"{benchmark}/{subset}"
    return name if name in BENCHMARKS else benchmark


def default_benchmarks() -> tuple[str, ...]:
    return tuple(name for name, spec in BENCHMARKS.items() if spec.runs_by_default)


def expand_group(name: str) -> list[str]:
    """The benchmarks of a group, or else the name itself."""
    return [spec.name for spec in BENCHMARKS.values() if name and spec.group == name] or [name]


def evaluation_sets() -> dict[str, Dataset]:
    """The benchmarks' datasets that have files, by name, with those of one folder together."""
    datasets = [spec.dataset for spec in BENCHMARKS.values() if isinstance(spec.dataset, Dataset)]
    folders = [dataset.folder for dataset in datasets]
    datasets.sort(key=lambda dataset: folders.index(dataset.folder))
    return {dataset.name: dataset for dataset in datasets}


def training_sets() -> dict[str, Dataset]:
    return {dataset.name: dataset for spec in BENCHMARKS.values() for dataset in spec.training_sets}


def origin_of(name: str) -> str:
    """The source of a dataset's text, given the dataset's name or its folder's."""
    datasets = (*evaluation_sets().values(), *training_sets().values())
    return next((data.origin for data in datasets if name in (data.name, data.folder)), name)


def table_layouts() -> list[TableLayout]:
    """The report's tables, in order. Several specs may share one."""
    layouts = {table.title: table for spec in BENCHMARKS.values() for table in spec.tables}
    return [*layouts.values(), custom.HELD_OUT_TABLE]
