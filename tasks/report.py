"""Report: predictions to scores with intervals, as a numbered version and a Prefect artifact."""

from typing import Any

from prefect.artifacts import create_table_artifact

from storage import artifacts, names, schemas
from storage.artifacts import Recipe
from storage.records import Manifest, Output
from storage.store import Store
from tasks.config import ReportConfig
from tasks.run import Run
from tasks.scoring import as_text, score_predictions
from tasks.stage import stage
from thenwhat.benchmarks import HELD_OUT

_VERSION = 1
_CHANCE = 50


@stage
def report(
    run: Run,
    evaluation: Manifest,
    models: dict[str, Manifest],
    dataset: Manifest,
    config: ReportConfig,
) -> Manifest:
    recipe = Recipe("report", _VERSION, config.identity(), {"evaluation": evaluation})
    # A corpus that held a benchmark's stories shares its source, even with those removed.
    in_domain = {HELD_OUT, *config.in_domain, *dataset.details["near_copies"]}

    def build() -> Output:
        predictions = run.store.read_rows(evaluation.files.get("predictions", []))
        checked = _checked(run.store, evaluation, dataset)
        scores = [
            _with_context(score, models.get(score["system"]), evaluation, in_domain, checked)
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
        description=f"Version {version.name}: pairwise accuracy, with 95% intervals",
    )
    return manifest


def _for_the_ui(score: dict[str, Any]) -> dict[str, Any]:
    return {
        **{column: score[column] for column in ("benchmark", "system", "subset")},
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
    score: dict[str, Any],
    model: Manifest | None,
    evaluation: Manifest,
    in_domain: set[str],
    checked: set[str],
) -> dict[str, Any]:
    return {
        **score,
        "setting": "in-domain" if model and score["benchmark"] in in_domain else "zero-shot",
        "examples": evaluation.details["examples"][score["benchmark"]],
        "budget": model.details["budget"] if model else None,
        "undertrained": bool(model) and score["low"] <= _CHANCE,
        "unchecked": bool(model) and score["benchmark"] not in checked,
    }
