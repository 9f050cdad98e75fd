"""Report: predictions to scores with intervals, as a numbered version and a Prefect artifact."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from prefect.artifacts import create_table_artifact

from storage import names, schemas
from storage.artifacts import Recipe
from storage.records import Manifest, Output
from tasks.config import ReportConfig
from tasks.run import Run
from tasks.stage import stage
from thenwhat.benchmarks import HELD_OUT
from thenwhat.metrics import bootstrap_mean

_VERSION = 1
_FEWEST_EVENTS = {"all": 2, "3_or_more": 3}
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
        scores = [
            _with_context(score, models.get(score["system"]), evaluation, in_domain)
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
    create_table_artifact(
        list(run.store.read_rows(manifest.files["scores"])),
        key="scores",
        description=f"Scores of version {version.name}, with 95% intervals",
    )
    return manifest


def score_predictions(predictions: Iterator[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    cells = defaultdict(list)
    for row in predictions:
        for subset, fewest in _FEWEST_EVENTS.items():
            if len(row["gold"]) >= fewest:
                cells[row["system"], row["benchmark"], subset].append(row)
    for (system, benchmark, subset), rows in cells.items():
        estimate = bootstrap_mean(
            [100 * row["pairwise_accuracy"] for row in rows], [row["doc_id"] for row in rows]
        )
        yield {
            "system": system,
            "benchmark": benchmark,
            "subset": subset,
            "metric": "pairwise_accuracy",
            **{name: round(value, 2) for name, value in estimate._asdict().items()},
            "n": len(rows),
        }


def _with_context(
    score: dict[str, Any], model: Manifest | None, evaluation: Manifest, in_domain: set[str]
) -> dict[str, Any]:
    return {
        **score,
        "setting": "in-domain" if model and score["benchmark"] in in_domain else "zero-shot",
        "examples": evaluation.details["examples"][score["benchmark"]],
        "budget": model.details["budget"] if model else None,
        "undertrained": bool(model) and score["low"] <= _CHANCE,
    }
