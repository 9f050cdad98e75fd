"""Evaluate: each system's prediction for every example of every benchmark that it can do."""

from collections.abc import Collection, Mapping, Sequence

from storage.artifacts import ArtifactKey
from storage.identity import digest_of
from storage.records import File, Manifest, Output
from storage.store import Store
from tasks.config import EVALUATION_VERSION, EvaluateConfig
from tasks.evaluate import systems
from tasks.evaluate.cells import ExampleSet, benchmarks_for, decodings, run_cells
from tasks.evaluate.systems import System
from tasks.prepare import write_examples
from tasks.runtime.run import Run
from tasks.runtime.stage import stage
from thenwhat.benchmarks import (
    BENCHMARKS,
    HELD_OUT,
    benchmark_named,
    evaluation_sets,
)
from thenwhat.benchmarks.base import Dataset, SyntheticDataset
from thenwhat.examples import examples_in, sample_stories


@stage
def evaluate(
    run: Run,
    models: dict[str, Manifest],
    external: Sequence[System],
    prepared: Manifest,
    dataset: Manifest | None,
    config: EvaluateConfig,
) -> Manifest:
    """Predict with the baselines, the trained models and `external` ones.

    `dataset` is None if the run trained nothing.
    """
    trained = (systems.trained(run.store, model) for model in models.values())
    all_systems = [*systems.baselines(config), *trained, *external]
    inputs = {"benchmarks": prepared, **({"dataset": dataset} if dataset else {}), **models}
    asked_for = config.selected_benchmarks(prepared.files)
    revisions = {
        "systems": {system.name: system.budget and system.revision for system in all_systems},
        "asked_for": asked_for,
    }
    own_decodings = {system.name: system.own_decoding(config) for system in all_systems}
    if any(own_decodings.values()):
        revisions["decodings"] = own_decodings
    key = ArtifactKey("evaluate", EVALUATION_VERSION, config.identity(), inputs, revisions)

    def build() -> Output:
        example_sets = _example_sets(run.store, prepared, dataset, config)
        output = run_cells(run, all_systems, example_sets, config)
        output.files |= {
            f"examples {name}": list(files) for name, (files, _) in example_sets.items()
        }
        empty = [name for name, (files, _) in example_sets.items() if not files]
        records = {system.name: system.record for system in external if system.record}
        output.details |= {
            "examples": {
                name: _digest(run.store, name, files) for name, (files, _) in example_sets.items()
            },
            "budgets": {system.name: system.budget for system in external},
            "checked": {name: record.checked for name, record in records.items()},
            "in_domain": {name: record.in_domain for name, record in records.items()},
            "decodings": {
                system.name: decodings(system, example_sets, config) for system in all_systems
            },
            "not_run": why_not_run(all_systems, example_sets, asked_for, empty),
        }
        return output

    return run.materialise(key, build)


def _digest(store: Store, benchmark: str, files: Sequence[File]) -> str:
    """Digest the rows, not the files, whose bytes change with the Parquet library."""
    rows = list(store.read_rows(files))
    source = benchmark_named(benchmark).dataset
    if isinstance(source, Dataset) and source.has_gold_events:
        # The tagger only guesses each event's verb, and its guess can vary by CPU.
        rows = [row | {"events": [event["text"] for event in row["events"]]} for row in rows]
    return digest_of(rows)[:16]


def _example_sets(
    store: Store, prepared: Manifest, dataset: Manifest | None, config: EvaluateConfig
) -> dict[str, ExampleSet]:
    example_sets = {}
    for name in config.selected_benchmarks(prepared.files):
        source = BENCHMARKS[name].dataset
        if isinstance(source, SyntheticDataset):
            examples = examples_in(source.generate())
        elif source.name in prepared.files:
            examples = store.read_rows(prepared.files[source.name])
        else:
            continue
        if config.stories and BENCHMARKS[name].takes_story_limit:
            examples = sample_stories(config.stories, examples)
        example_sets[name] = ExampleSet(write_examples(store, BENCHMARKS[name].examples(examples)))
    for name in prepared.revisions["benchmarks"]:
        if name not in evaluation_sets():
            example_sets[name] = ExampleSet(prepared.files[name], prepared.details["tasks"][name])
    if dataset:
        example_sets[HELD_OUT] = ExampleSet(dataset.files[HELD_OUT])
    return example_sets


def why_not_run(
    all_systems: Sequence[System],
    example_sets: Mapping[str, ExampleSet],
    asked_for: Sequence[str],
    empty: Collection[str],
) -> dict[str, str]:
    """For each benchmark that was expected but not run, the reason and the remedy."""
    done = {
        name
        for system in all_systems
        for name in benchmarks_for(system, example_sets)
        if name not in empty
    }

    def reason(name: str) -> str:
        if name == HELD_OUT:
            return (
                "No source document was held out."
                if name in example_sets
                else "Nothing was trained."
            )
        if name in BENCHMARKS and name not in asked_for:
            return "It is not in evaluate.benchmarks."
        if name not in example_sets:
            source = evaluation_sets()[BENCHMARKS[name].dataset.name].folder
            return (
                f"Get its data with `thenwhat data fetch {source} --data DIR`, and pass --data DIR."
            )
        return "Its files give no example." if name in empty else "No system here can do it."

    expected = [
        name for name, spec in BENCHMARKS.items() if name in asked_for or spec.runs_by_default
    ]
    return {name: reason(name) for name in [*expected, *example_sets, HELD_OUT] if name not in done}
