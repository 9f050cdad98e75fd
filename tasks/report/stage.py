"""Report: predictions to scores with intervals, as a numbered version and a Prefect artifact."""

from collections.abc import Collection, Iterator
from statistics import fmean
from typing import Any, NamedTuple

from prefect.artifacts import create_table_artifact

from storage import artifacts, leases, names, schemas
from storage.artifacts import ArtifactKey
from storage.records import Manifest, Output
from storage.store import Store
from tasks.config import REPORT_VERSION, EvaluateConfig, ReportConfig
from tasks.evaluate import systems
from tasks.evaluate.stage import ExampleSet, predict
from tasks.report.scores import as_text, score_predictions
from tasks.runtime.run import Run
from tasks.runtime.stage import stage
from tasks.train.retraining import held_out_but_learnt
from thenwhat.benchmarks import HELD_OUT, benchmark_named, origin_of
from thenwhat.benchmarks.base import Dataset
from thenwhat.models import PRETRAINED, PROMPTED
from training.state import curve


class _Training(NamedTuple):
    """What is known of a model's training. The sets are of benchmarks' origins, and sources."""

    budget: str
    in_domain: set[str]
    checked: set[str]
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
    table = map(_for_the_ui, run.store.read_rows(manifest.files["scores"]))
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
    outside = evaluation.details.get("budgets", {})  # which its version 1 lacks
    kept_out = evaluation.details.get("checked", {})
    training = {
        name: _Training(budget, set(), {*kept_out.get(name, ())})
        for name, budget in outside.items()
    }
    if dataset:
        checked = _checked(store, evaluation, dataset)
        for name, model in models.items():
            in_domain = {*map(origin_of, (HELD_OUT, *config.in_domain, *_sources_of(store, model)))}
            minutes = round(sum(step["seconds"] for step in curve(store, model)) / 60, 1)
            training[name] = _Training(model.details["budget"], in_domain, checked, minutes)
    scores = score_predictions(store.read_rows(evaluation.files.get("predictions", [])))
    return [_with_context(score, evaluation, training.get(score["system"])) for score in scores]


def _sources_of(store: Store, model: Manifest) -> Iterator[str]:
    """Of every dataset that it learnt from. A corpus that held a benchmark's stories shares its
    source, even with those removed."""
    for reference in model.inputs.values():
        details = artifacts.load(store, reference).details
        yield from (*details["near_copies"], *details.get("data_sets", []))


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
    score: dict[str, Any], evaluation: Manifest, training: _Training | None
) -> dict[str, Any]:
    """A baseline has no training."""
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
            "undertrained": at_chance and score["system"] not in {*PRETRAINED, PROMPTED},
            "unchecked": isinstance(dataset, Dataset) and dataset.name not in training.checked,
            "decoding": decodings.get(score["run_as"]),
            "milliseconds": times.get(score["run_as"]),
        }
    )


# MERGED Move the name `best`, but only to a model that does as well on held-out chains.
def promote(
    run: Run, report: Manifest, models: list[Manifest], dataset: Manifest, config: EvaluateConfig
) -> None:
    """The holder is scored on the new chains too, since scores on other chains do not compare."""
    held_out = {HELD_OUT: ExampleSet(dataset.files[HELD_OUT])}

    def score(model: Manifest, without: Collection[str] = ()) -> float | None:
        made = predict(run, systems.trained(run.store, model), held_out, config)
        rows = run.store.read_rows(made.files.get("predictions", []))
        shares = [row["pairwise_accuracy"] for row in rows if row["example_id"] not in without]
        return 100 * fmean(shares) if shares else None

    with leases.hold(run.store, names.BEST):
        challenger = max(models, key=lambda model: score(model) or 0)
        holder = names.named_model(run.store, names.BEST)
        if holder and holder.digest == challenger.digest:
            return
        if not names.may_take_name(challenger, holder):
            return run.display.note("best stays: this model is only a smoke test.")
        if holder and names.may_take_name(holder, challenger):
            unfair = held_out_but_learnt(run.store, holder, dataset)
            new, old = score(challenger, unfair), score(holder, unfair)
            if new is None or old is None:
                return run.display.note("best stays: there are no held-out chains to judge by.")
            if new < old:
                return run.display.note(f"best stays: held-out {new:.1f} is below its {old:.1f}.")
        names.name_model(run.store, names.BEST, challenger)
        run.display.note(f"best is now {challenger.config['model']} of {run.record.version}.")
