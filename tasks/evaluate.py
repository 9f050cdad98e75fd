"""Evaluate: each system's prediction for every example of every benchmark that it can do."""

from collections.abc import Mapping, Sequence

from storage.artifacts import Recipe
from storage.identity import digest_of
from storage.records import File, Manifest, Output
from storage.store import Store
from tasks import cells, systems
from tasks.cells import ExampleSet
from tasks.config import EVALUATION_VERSION, EvaluateConfig
from tasks.examples import write_examples
from tasks.run import Run
from tasks.stage import stage
from tasks.systems import System
from thenwhat.benchmarks import BENCHMARKS, HELD_OUT, benchmark_named, evaluation_sets
from thenwhat.benchmarks.base import Dataset, SyntheticDataset
from thenwhat.benchmarks.examples import examples_in, of_some_stories


@stage
def evaluate(
    run: Run,
    models: dict[str, Manifest],
    outside: Sequence[System],
    prepared: Manifest,
    dataset: Manifest | None,
    config: EvaluateConfig,
) -> Manifest:
    """With no dataset, the run has trained nothing."""
    trained = (systems.trained(run.store, model) for model in models.values())
    everyone = [*systems.baselines(config), *trained, *outside]
    inputs = {"benchmarks": prepared, **({"dataset": dataset} if dataset else {}), **models}
    revisions = {
        "systems": {one.name: one.budget and one.revision for one in everyone},
        "asked_for": [name for name in BENCHMARKS if name in config.benchmarks],
    }
    recipe = Recipe("evaluate", EVALUATION_VERSION, config.identity(), inputs, revisions)

    def build() -> Output:
        sets = _example_sets(run.store, prepared, dataset, config)
        output = cells.fan_out(run, everyone, sets, config)
        output.files |= {f"examples {name}": [*files] for name, (files, _) in sets.items()}
        output.details |= {
            "examples": {name: _digest(run.store, name, one.files) for name, one in sets.items()},
            "budgets": {one.name: one.budget for one in outside},
            "checked": {one.name: [*one.checked] for one in outside},
            "decodings": {one.name: cells.decodings(one, sets, config) for one in everyone},
            "not_run": _not_run(everyone, sets, config.benchmarks),
        }
        return output

    return run.materialise(recipe, build)


def _digest(store: Store, benchmark: str, files: Sequence[File]) -> str:
    """Of the rows and not of the files, whose bytes change with the Parquet library."""
    rows = [*store.read_rows(files)]
    source = benchmark_named(benchmark).dataset
    if isinstance(source, Dataset) and source.has_gold_events:
        # The tagger only guesses each event's verb, and not alike on all CPUs.
        rows = [row | {"events": [event["text"] for event in row["events"]]} for row in rows]
    return digest_of(rows)[:16]


def _example_sets(
    store: Store, prepared: Manifest, dataset: Manifest | None, config: EvaluateConfig
) -> dict[str, ExampleSet]:
    sets = {}
    for name in (name for name in BENCHMARKS if name in config.benchmarks):
        source = BENCHMARKS[name].dataset
        if isinstance(source, SyntheticDataset):
            examples = examples_in(source.generate())
        elif source.name in prepared.files:
            examples = store.read_rows(prepared.files[source.name])
        else:
            continue
        if config.stories and BENCHMARKS[name].takes_story_limit:
            examples = of_some_stories(config.stories, examples)
        sets[name] = ExampleSet(write_examples(store, BENCHMARKS[name].examples(examples)))
    for name in prepared.revisions["benchmarks"]:
        if name not in evaluation_sets():
            sets[name] = ExampleSet(prepared.files[name], prepared.details["tasks"][name])
    if dataset:
        sets[HELD_OUT] = ExampleSet(dataset.files[HELD_OUT])
    return sets


def _not_run(
    everyone: Sequence[System], sets: Mapping[str, ExampleSet], asked_for: Sequence[str]
) -> dict[str, str]:
    """Why, and what to do about it."""
    done = {
        name for one in everyone for name in cells.benchmarks_for(one, sets) if sets[name].files
    }

    def why(name: str) -> str:
        if name == HELD_OUT:
            return "No source document was held out." if name in sets else "Nothing was trained."
        if name in BENCHMARKS and name not in asked_for:
            return "It is not in evaluate.benchmarks."
        if name not in sets:
            source = evaluation_sets()[BENCHMARKS[name].dataset.name].folder
            return (
                f"Get its data with `thenwhat data fetch {source} --data DIR`, and pass --data DIR."
            )
        return "No system here can do it." if sets[name].files else "Its files give no example."

    expected = [
        name for name, spec in BENCHMARKS.items() if name in asked_for or spec.runs_by_default
    ]
    return {name: why(name) for name in [*expected, *sets, HELD_OUT] if name not in done}
