"""Report: predictions to scores with intervals, as a numbered version and a Prefect artifact."""

from typing import Any, NamedTuple

from prefect.artifacts import create_table_artifact

from storage import artifacts, names, schemas
from storage.artifacts import ArtifactKey
from storage.records import Manifest, Output
from storage.store import Store
from tasks.config import REPORT_VERSION, ReportConfig
from tasks.report.scores import as_text, score_predictions
from tasks.runtime.run import Run
from tasks.runtime.stage import stage
from thenwhat.benchmarks import HELD_OUT, benchmark_named, origin_of
from thenwhat.benchmarks.base import Dataset
from thenwhat.models import PRETRAINED
from thenwhat.models.prompted import PROMPTED
from training.provenance import checked_by_base, origins_of
from training.state import curve


class _Training(NamedTuple):
    """What is known of a model's training."""

    budget: str
    in_domain: set[str]  # the origins of the text that it trained on
    checked: set[str]  # the datasets that its training data was decontaminated against
    minutes: float | None = None


@stage
def report(
    run: Run,
    evaluation: Manifest,
    models: dict[str, Manifest],
    dataset: Manifest | None,
    config: ReportConfig,
) -> Manifest:
    key = ArtifactKey("report", REPORT_VERSION, config.identity(), {"evaluation": evaluation})

    def build() -> Output:
        scores = scores_in_context(run.store, evaluation, models, dataset, config)
        files = run.store.write_rows(scores, schemas.SCORES)
        return Output(files={"scores": files}, counts={"scores": len(scores)})

    manifest = run.materialise(key, build)
    version = names.record_version(
        run.store,
        run.record.id,
        manifest.reference(),
        evaluation.reference(),
        {system: model.reference() for system, model in models.items()},
    )
    run.record.version = version.name
    table = map(_ui_row, run.store.read_rows(manifest.files["scores"]))
    create_table_artifact(
        sorted(table, key=lambda row: (row["benchmark"], row["subset"] != "all", row["subset"])),
        key="scores",
        description=f"Version {version.name}, with 95% intervals",
    )
    return manifest


def scores_in_context(
    store: Store,
    evaluation: Manifest,
    models: dict[str, Manifest],
    dataset: Manifest | None,
    config: ReportConfig,
) -> list[dict[str, Any]]:
    """Score an evaluation's predictions, and say of each score how its model was trained."""
    budgets = evaluation.details.get("budgets", {})
    kept_out, origins = (evaluation.details.get(key, {}) for key in ("checked", "in_domain"))
    training = {
        name: _Training(budget, set(origins.get(name, ())), set(kept_out.get(name, ())))
        for name, budget in budgets.items()
    }
    if dataset:
        checked = _checked(store, evaluation, dataset)
        for name, model in models.items():
            in_domain = {*map(origin_of, (HELD_OUT, *config.in_domain)), *origins_of(store, model)}
            minutes = round(sum(step["seconds"] for step in curve(store, model)) / 60, 1)
            also_by_base = {HELD_OUT, *checked_by_base(model, checked)}
            training[name] = _Training(model.details["budget"], in_domain, also_by_base, minutes)
    scores = score_predictions(store.read_rows(evaluation.files.get("predictions", [])))
    return [_with_context(score, evaluation, training.get(score["system"])) for score in scores]


def _ui_row(score: dict[str, Any]) -> dict[str, Any]:
    return {
        **{column: score[column] for column in ("benchmark", "system", "subset", "metric")},
        "score": as_text(score),
        "n": score["n"],
        "setting": score["setting"] if score["budget"] else "",
        "note": ", ".join(caveat for caveat in ("undertrained", "unchecked") if score[caveat]),
    }


def _checked(store: Store, evaluation: Manifest, dataset: Manifest) -> set[str]:
    """The benchmarks whose stories were kept out of the dataset."""
    excluded, evaluated = (
        artifacts.load(store, reference).revisions["benchmarks"]
        for reference in (dataset.inputs["stories"], evaluation.inputs["benchmarks"])
    )
    return {HELD_OUT, *(name for name, files in evaluated.items() if excluded.get(name) == files)}


def _with_context(
    score: dict[str, Any], evaluation: Manifest, training: _Training | None
) -> dict[str, Any]:
    """Add the setting, the budget and the caveats to a score. A baseline has no `training`."""
    dataset = benchmark_named(score["run_as"]).dataset
    context = {
        "setting": "zero-shot",
        "examples": evaluation.details["examples"][score["run_as"]],
        "budget": None,
        "undertrained": False,
        "unchecked": False,
    }
    if training is None:
        return score | context
    decodings, times = (
        evaluation.details.get(key, {}).get(score["system"], {})
        for key in ("decodings", "milliseconds")
    )
    is_in_domain = origin_of(dataset.name) in training.in_domain
    # With two events every answer is among the top two.
    at_chance = score["chance"] is not None and score["low"] <= score["chance"] < 100
    return (
        score
        | context
        | {
            "setting": "in-domain" if is_in_domain else "zero-shot",
            "budget": training.budget,
            "minutes": training.minutes,
            "undertrained": at_chance and score["system"] not in {*PRETRAINED, PROMPTED.name},
            "unchecked": isinstance(dataset, Dataset) and dataset.name not in training.checked,
            "decoding": decodings.get(score["run_as"]),
            "milliseconds": times.get(score["run_as"]),
        }
    )
