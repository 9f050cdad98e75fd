"""Versions that are put together directly, with no run."""

import pyarrow.parquet as pq

from storage import artifacts, names, schemas
from storage.artifacts import ArtifactKey
from storage.records import Output
from tests.helpers import plain_events

INDEXED = "temporalbart-indexed"
HOSTILE = "</bdi><script>document.title='run'</script><img src=x onerror=alert(1)> {{ 7*7 }} &amp;"


def score(system, benchmark, value=61.0, subset="all", metric="pairwise_accuracy", **more):
    is_model = system not in ("random", "unchanged-input", "majority")
    return {
        "system": system,
        "benchmark": benchmark,
        "subset": subset,
        "metric": metric,
        "value": value,
        "low": value - 2,
        "high": value + 3,
        "n": 1200,
        "chance": 50.0,
        "refused": 0,
        "setting": "zero-shot",
        "examples": "aaaaaaaa1",
        "undertrained": False,
        "unchecked": False,
        "budget": "tiny, 9 steps of 4" if is_model else None,
        **more,
    }


def example(name, shown, *texts, **more):
    return dict(example_id=name, doc_id=name, events=plain_events(*texts), shown=shown, **more)


def prediction(system, benchmark, name, gold, predicted, accuracy=None, **more):
    return {
        "system": system,
        "benchmark": benchmark,
        "example_id": name,
        "doc_id": name,
        "gold": gold,
        "predicted": predicted,
        "pairwise_accuracy": accuracy,
        "refused": False,
        **more,
    }


def make(store, stage, output, inputs=None, config=None, **revisions):
    key = ArtifactKey(
        stage, 2, config or {}, inputs or {}, {"of": output.model_dump(), **revisions}
    )
    return artifacts.publish(store, key, output, 0)


def version_of(store, scores, predictions=(), examples=None, models=None, inputs=None, **details):
    files = {"predictions": store.write_rows(predictions, schemas.PREDICTIONS)}
    for benchmark, rows in (examples or {}).items():
        files[f"examples {benchmark}"] = store.write_rows(rows, schemas.QUESTIONS)
    evaluation = make(store, "evaluate", Output(files=files, details=details), inputs)
    scored = Output(files={"scores": store.write_rows(scores, schemas.SCORES)})
    report = make(store, "report", scored, {"evaluation": evaluation})
    trained = {system: model.reference() for system, model in (models or {}).items()}
    return names.record_version(store, "run", report.reference(), evaluation.reference(), trained)


def exported_predictions(folder):
    """An export's predictions as any Parquet reader sees them, by run and without null columns."""
    runs = {}
    for path in folder.glob("predictions/*.parquet"):
        for row in pq.ParquetFile(path).read().to_pylist():
            key = tuple(row.pop(name) for name in ("benchmark", "system", "run", "setting"))
            runs.setdefault(key, []).append({k: v for k, v in row.items() if v is not None})
    return runs


def every_task(store, own="mine", system=INDEXED):
    """One wrong answer to each kind of task, and no trained model."""
    day = "Al woke", "Al ate", HOSTILE
    examples = {
        "caters": [example("long", [2, 0, 1], *day), example("short", [1, 0], *day[:2])],
        "caters/authors_protocol": [example("long", [0, 1, 2], *day)],
        "mctaco": [example("q", [1, 2, 0], *day, asked=1, is_after=True)],
        "insertion": [example("gap", [0, 2], *day)],
        "infilling": [example("gap", [0, 2], *day)],
        own: [example("own", [1, 0], *day[1:])],
    }
    written = {"text": f"Al sang {HOSTILE}", "rouge_l": 0.25, "same_verb": False, "novel": True}
    predictions = [
        prediction(system, "caters", "long", [1, 2, 0], [0, 1], 0.0),
        prediction(system, "caters", "short", [1, 0], [1, 0], 1.0),
        prediction(system, "caters/authors_protocol", "long", [0, 1, 2], [0, 1, 2], 1.0),
        prediction(system, "mctaco", "q", [0, 1], [1, 0], 0.0),
        prediction(system, "insertion", "gap", [1], [2, 0, 1]),
        prediction(system, "infilling", "gap", [1], [], **written),
        prediction(system, own, "own", [1, 0], [0, 1], 0.0),
    ]
    scores = [
        score(system, "caters", 50.0),
        score(system, "caters", 100.0, "authors_protocol"),
        score(system, "mctaco", 0.0, metric="accuracy"),
        score(system, "insertion", 0.0, metric="exact_match"),
        score(system, "infilling", 25.0, metric="rouge_l", chance=None),
        score(system, own, 0.0),
    ]
    return version_of(store, scores, predictions, examples)
