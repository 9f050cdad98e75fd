"""Report: predictions to scores with intervals, as a numbered version and a Prefect artifact."""

from typing import Any, NamedTuple

from prefect.artifacts import create_table_artifact

from storage import artifacts, names, schemas
from storage.artifacts import Recipe
from storage.records import Manifest, Output
from storage.store import Store
from tasks.config import ReportConfig
from tasks.run import Run
from tasks.scoring import as_text, score_predictions
from tasks.stage import stage
from thenwhat.benchmarks import GENERATED, HELD_OUT, benchmark_named
from thenwhat.models import PRETRAINED

_VERSION = 2


class _Training(NamedTuple):
    """What is known of a model's training text, by the benchmarks' sources."""

    in_domain: set[str]
    checked: set[str]


@stage
def report(
    run: Run,
    evaluation: Manifest,
    models: dict[str, Manifest],
    dataset: Manifest | None,
    config: ReportConfig,
) -> Manifest:
    recipe = Recipe("report", _VERSION, config.identity(), {"evaluation": evaluation})

    def build() -> Output:
        predictions = run.store.read_rows(evaluation.files.get("predictions", []))
        # A corpus that held a benchmark's stories shares its source, even with those removed.
        in_corpus = {HELD_OUT, *dataset.details["near_copies"]} if dataset else set()
        checked = _checked(run.store, evaluation, dataset) if dataset else set()
        ours = _Training(in_corpus | {*config.in_domain}, checked)
        unknown = _Training({*config.in_domain}, set())
        scores = [
            _with_context(score, evaluation, ours if score["system"] in models else unknown)
            for score in score_predictions(predictions)
        ]
        files = run.store.write_rows(scores, schemas.SCORES)
        return Output(files={"scores": files}, counts={"scores": len(scores)})

    manifest = run.materialise(recipe, build)
    version = names.record_version(
        run.store,
        run.record.id,
        manifest.reference(),
        evaluation.reference(),
        {system: model.reference() for system, model in models.items()},
    )
    run.record.version = version.name
    table = map(_for_the_ui, run.store.read_rows(manifest.files["scores"]))
    create_table_artifact(
        sorted(table, key=lambda row: (row["benchmark"], row["subset"] != "all", row["subset"])),
        key="scores",
        description=f"Version {version.name}, with 95% intervals",
    )
    return manifest


def _for_the_ui(score: dict[str, Any]) -> dict[str, Any]:
    return {
        **{column: score[column] for column in ("benchmark", "system", "subset", "metric")},
        "score": as_text(score),
        "n": score["n"],
        "setting": score["setting"] if score["budget"] else "",
        "note": ", ".join(mark for mark in ("undertrained", "unchecked") if score[mark]),
    }


def _checked(store: Store, evaluation: Manifest, dataset: Manifest) -> set[str]:
    """The benchmarks whose stories were kept out of the dataset."""
    excluded, evaluated = (
        artifacts.load(store, reference).revisions["benchmarks"]
        for reference in (dataset.inputs["stories"], evaluation.inputs["benchmarks"])
    )
    return {HELD_OUT, *(name for name, files in evaluated.items() if excluded.get(name) == files)}


def _with_context(
    score: dict[str, Any], evaluation: Manifest, training: _Training
) -> dict[str, Any]:
    budget = evaluation.details["budgets"].get(score["system"])
    source, chance = benchmark_named(score["run_as"]).source, score["chance"]
    # With two events every answer is among the top two.
    at_chance = chance is not None and score["low"] <= chance < 100
    return {
        **score,
        "setting": "in-domain" if budget and source in training.in_domain else "zero-shot",
        "examples": evaluation.details["examples"][score["run_as"]],
        "budget": budget,
        "undertrained": bool(budget) and at_chance and score["system"] not in PRETRAINED,
        "unchecked": bool(budget) and source not in {*training.checked, *GENERATED},
    }
